// The page's Python: it holds the frame, keeps the clock, and runs the jobs that the judge asks for.
const SPARES = 3; // workers that wait for a job: as many as a record usually has stages
const WIDTH = Math.min(SPARES, navigator.hardwareConcurrency || 1); // jobs that run at once
const SECONDS_TO_START = 300;
const SECONDS_TO_HALT = 30;
const SECONDS_OF_GRACE = 3; // a run's own timer comes first if it can, since it tells where the script was

class Overdue extends Error {}

// A promise that also ends if the reader stops it, or if its time is up.
function within(seconds, signal, promise) {
  return new Promise((resolve, reject) => {
    const stop = () => reject(signal.reason);
    const clock = seconds && setTimeout(() => reject(new Overdue(`Python gave no answer in ${seconds} s.`)), 1000 * seconds);
    if (signal.aborted) stop();
    signal.addEventListener("abort", stop);
    promise.then(resolve, reject).finally(() => (clearTimeout(clock), signal.removeEventListener("abort", stop)));
  });
}

class Python {
  constructor(settings, ofTheCase) {
    Object.assign(this, { settings, ofTheCase, files: null, frame: null });
    Object.assign(this, { gettingReady: Promise.resolve(), ahead: new AbortController() });
  }

  // The judge's answer. `tell` gets what is going on, and how far that has come if it is known.
  async answer(method, text, signal, tell) {
    tell("Running…");
    await within(0, signal, this.gettingReady).catch((stopped) => {
      this.ahead.abort();
      throw stopped;
    });
    if (!this.frame) await this.start(signal, tell);
    try {
      return await this.steps(method, text, signal);
    } finally {
      // A fault here is not told, since the next run will meet it too.
      if (this.frame) this.gettingReady = this.getReady(signal.aborted).catch(() => {});
    }
  }

  // While the reader reads, do all that the next run would have to wait for. After Stop, no script runs unasked.
  async getReady(wasStopped) {
    this.ahead = new AbortController();
    if (this.settings.broken && !wasStopped) await this.steps("prepare", this.settings.broken, this.ahead.signal);
    this.ask({ act: "ready", count: SPARES }).catch(() => {});
  }

  async steps(method, text, signal) {
    for (let step = { method, text }; ; ) {
      const answer = JSON.parse(await this.askOrDrop({ act: "judge", ...step }, signal));
      if (!answer.jobs) return answer;
      const runs = [];
      for (let jobs; (jobs = answer.jobs.splice(0, WIDTH)).length; ) {
        await this.askOrDrop({ act: "ready", count: jobs.length }, signal);
        runs.push(...(await Promise.all(jobs.map((job) => this.run(job, signal)))));
      }
      step = { method: "resume", text: JSON.stringify(runs) };
    }
  }

  async start(signal, tell) {
    for (const name of ["WebAssembly", "Worker", "DecompressionStream"]) {
      if (!window[name]) throw new Obstacle(`This browser lacks ${name}, or has it turned off.`);
    }
    const { root, parts, imports, mostBytes } = this.settings;
    tell("Downloading Python…");
    const { frame: srcdoc, worker, library } = await within(0, signal, valueOfScript(root + parts));
    const onProgress = (share) => tell("Downloading Python…", share);
    this.files ??= await within(0, signal, downloadTheEngine(this.settings, signal, onProgress));
    tell("Starting Python…");
    const frame = (this.frame = Object.assign(document.createElement("iframe"), { hidden: true }));
    frame.setAttribute("sandbox", "allow-scripts");
    frame.srcdoc = srcdoc;
    await new Promise((loaded) => ((frame.onload = loaded), document.body.append(frame)));
    const settings = JSON.stringify({ ...this.ofTheCase, width: WIDTH });
    await this.askOrDrop({ act: "start", files: this.files, worker, library, imports, mostBytes, settings }, signal);
    tell("Running…");
  }

  async run(job, signal) {
    try {
      // A job may begin its last variant after half of the time.
      return await within(1.5 * this.settings.seconds + SECONDS_OF_GRACE, signal, this.ask({ act: "run", job }));
    } catch (error) {
      // A frame that does not answer this has been killed by the browser.
      const halted = this.askOrDrop({ act: "halt" }, new AbortController().signal, SECONDS_TO_HALT);
      halted.catch(() => {});
      if (!(error instanceof Overdue)) throw error;
      await halted;
      return { ending: "timeout", exitCode: null, cause: "", streams: ["", "", ""] };
    }
  }

  // If our own code fails, or is stopped before Python has started, the frame is not used again.
  async askOrDrop(question, signal, seconds = SECONDS_TO_START) {
    try {
      return await within(seconds, signal, this.ask(question));
    } catch (error) {
      if (!signal.aborted || question.act === "start") {
        this.frame?.remove();
        this.frame = null;
      }
      throw error;
    }
  }

  ask(question) {
    return new Promise((resolve, reject) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = ({ data }) => (port1.close(), "fault" in data ? reject(new Error(data.fault)) : resolve(data.value));
      this.frame.contentWindow.postMessage(question, "*", [port2]);
    });
  }
}
