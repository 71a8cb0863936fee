// The frame has no origin and no network, and its workers inherit that. It runs no Python itself.
"use strict";
const LONGEST_CAUSE = 200;
const spares = [];
let lastAnswer = Promise.resolve();
const running = new Set();
let address, judge, clean;

// A worker gets to give one answer for each question, so it cannot flood the page.
function ask(worker, question) {
  return new Promise((resolve, reject) => {
    worker.onmessage = ({ data }) => {
      worker.onmessage = null;
      resolve(data);
    };
    worker.onerror = worker.onmessageerror = (event) => reject(new Error(event.message || "a worker could not start"));
    worker.postMessage(question);
  });
}

async function trusted(worker, question) {
  const answer = await ask(worker, question);
  if (answer.fault) throw new Error(answer.fault);
  return answer;
}

// Workers are made ahead, so that a run need not wait for one.
function prepareSpares(count) {
  while (spares.length < count) {
    const worker = new Worker(address, { type: "module" });
    spares.push(trusted(worker, clean).then(() => worker));
    spares.at(-1).catch(() => {}); // whoever takes it is told
  }
}

// Only what is of the right type and size goes on from a script's worker.
function vetted(run) {
  const text = (value, most) => (typeof value === "string" ? value.slice(0, most) : "");
  return {
    ending: text(run?.ending, LONGEST_CAUSE),
    exitCode: Number.isInteger(run?.exitCode) ? run.exitCode : null,
    cause: text(run?.cause, LONGEST_CAUSE),
    streams: clean.mostBytes.map((most, number) => text(run?.streams?.[number], most)),
  };
}

const acts = {
  async start({ worker, files, mostBytes, ...rest }) {
    address = `data:text/javascript,${encodeURIComponent(worker)}`;
    judge = new Worker(address, { type: "module" });
    const made = await trusted(judge, { files, ...rest });
    delete files["pyodide.asm.wasm"];
    clean = { files, mostBytes, ...made };
  },
  // A question that the reader has stopped is still answered, so the next one waits its turn.
  judge: (question) => (lastAnswer = lastAnswer.then(async () => (await trusted(judge, question)).text)),
  async ready({ count }) {
    prepareSpares(count);
    await Promise.all(spares.slice(0, count));
  },
  async run({ job }) {
    const worker = await spares.shift();
    running.add(worker);
    const run = await ask(worker, { job }).catch((error) => ({ cause: error.message }));
    worker.terminate();
    running.delete(worker);
    return vetted(run);
  },
  halt() {
    for (const worker of running) worker.terminate();
    running.clear();
  },
};

onmessage = async ({ source, data, ports: [port] }) => {
  if (source !== parent) return;
  try {
    port.postMessage({ value: await acts[data.act](data) });
  } catch (error) {
    port.postMessage({ fault: error.message });
  }
};
