// One Python. The first worker makes the snapshot, and becomes the judge. Each other runs one job.
const LIBRARY = "/lib/fmap";
const PACKAGE = "failuremap.site.browser.in_pyodide";
const MOST_MEMORY = 1 << 30;
const POLLS_PER_LOOK = 50;

const imported = (bytes) => import(URL.createObjectURL(new Blob([bytes], { type: "text/javascript" })));

// Pyodide fetches its files and compiles its module. Here it is handed both.
async function started(files, compiled, options) {
  const { fetch } = self;
  self.fetch = async (address) => new Response(files[String(address).split("/").pop()]);
  WebAssembly.instantiateStreaming = async (_, imports) => ({
    module: compiled,
    instance: await WebAssembly.instantiate(compiled, imports),
  });
  const [loader, glue] = await Promise.all([imported(files["pyodide.mjs"]), imported(files["pyodide.asm.mjs"])]);
  const pyodide = await loader.loadPyodide({
    indexURL: "https://pyodide.invalid/",
    packageBaseUrl: "https://pyodide.invalid/",
    lockFileContents: { info: { abi_version: "2026_0" }, packages: {} }, // a script gets no packages
    createPyodideModule: glue.default,
    env: { PYTHONHASHSEED: "0" },
    stdin: () => null,
    ...options,
  });
  self.fetch = fetch;
  return pyodide;
}

async function becomeTheJudge({ files, library, imports, settings }) {
  const compiled = await WebAssembly.compile(files["pyodide.asm.wasm"]);
  const pyodide = await started(files, compiled, { _makeSnapshot: true });
  for (const [path, text] of Object.entries(library)) {
    pyodide.FS.mkdirTree(`${LIBRARY}/${path.slice(0, path.lastIndexOf("/"))}`);
    pyodide.FS.writeFile(`${LIBRARY}/${path}`, text);
  }
  pyodide.runPython(`
    import sys
    sys.path.append("${LIBRARY}")
    from ${PACKAGE} import clean_python, job_runner
    clean_python.prepare(${JSON.stringify(imports)})
  `);
  const snapshot = pyodide.makeMemorySnapshot();
  const judge = pyodide.pyimport(`${PACKAGE}.judge`).Judge(settings);
  answerWith(({ method, text }) => postMessage({ text: judge[method](text) }));
  postMessage({ compiled, snapshot }, [snapshot.buffer]);
}

async function becomeARunner({ files, compiled, snapshot, mostBytes }) {
  const pyodide = await started(files, compiled, { _loadSnapshot: snapshot });
  const streams = [[], [], []];
  const sizes = [0, 0, 0];
  const timers = new Map();

  // The frame ends this worker when it hears, and until then the script must not go on.
  function end(ending, exitCode = null, cause = "") {
    postMessage({ ending, exitCode, cause, streams: streams.map((parts) => parts.join("")) });
    for (;;);
  }

  // A stream is text with one character for each byte.
  function write(number, text) {
    if ((sizes[number - 1] += text.length) > mostBytes[number - 1]) end("output-limit");
    streams[number - 1].push(text);
    return text.length;
  }

  const writer = (number) => ({
    write: (bytes) => write(number, Array.from(bytes.subarray(0, mostBytes[0] + 1), (byte) => String.fromCharCode(byte)).join("")),
  });
  pyodide.setStdout(writer(1));
  pyodide.setStderr(writer(2));

  function set_timer(signal, seconds, interval) {
    if (seconds) timers.set(signal, { due: performance.now() + 1000 * seconds, interval });
    else timers.delete(signal);
  }

  // Python polls this for a signal as it runs, which is the only way for a timer to reach a busy script.
  let polls = 0;
  pyodide.setInterruptBuffer({
    get 0() {
      if (++polls % POLLS_PER_LOOK) return 0;
      for (const [signal, { due, interval }] of timers) {
        if (performance.now() >= due) return set_timer(signal, interval, interval), signal;
      }
      return 0;
    },
    set 0(_) {},
  });

  // A repair that runs away gets a MemoryError, before the browser kills the tab.
  const { grow } = WebAssembly.Memory.prototype;
  WebAssembly.Memory.prototype.grow = function (pages) {
    if (this.buffer.byteLength + pages * 65536 > MOST_MEMORY) throw new RangeError("out of memory");
    return grow.call(this, pages);
  };

  const { run } = pyodide.pyimport(`${PACKAGE}.job_runner`);
  answerWith(({ job }) => {
    try {
      run(job, { write, set_timer, end });
    } catch (error) {
      end("signalled", null, String(error.message ?? error).trim().split("\n").pop());
    }
  });
  postMessage({});
}

function answerWith(act) {
  onmessage = async ({ data }) => {
    try {
      await act(data);
    } catch (error) {
      postMessage({ fault: String(error.message ?? error).trim().split("\n").pop() });
    }
  };
}

onmessageerror = () => postMessage({ fault: "this browser cannot share compiled code between workers" });
answerWith((data) => (data.snapshot ? becomeARunner(data) : becomeTheJudge(data)));
