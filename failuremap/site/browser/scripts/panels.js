// The two panels: their buttons, their progress and their results. One runs at a time.
const settings = JSON.parse(document.querySelector("[data-browser]").dataset.browser);
const main = document.querySelector("main");
const python = new Python(settings, {
  record: settings.record ?? main.dataset.recordGzip,
  isWhole: !settings.record,
  verdict: main.dataset.status,
  seconds: settings.seconds,
});
let isBusy = false;

// The judge sends a tree, and never markup.
function built(node) {
  if (typeof node === "string") return node;
  const [name, attributes, children] = node;
  const element = document.createElement(name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children.map(built));
  return element;
}

function setUpThePanel(panel, method, textToSend) {
  const [start, stop, progress, outcome, headline, details, instead] = [
    ".start", ".stop", "progress", ".outcome", ".headline", ".details", ".instead",
  ].map((selector) => panel.querySelector(selector));
  let stopper;

  function tell(doing, share) {
    if (headline.textContent !== doing) headline.textContent = doing;
    if (share === undefined) progress.removeAttribute("value");
    else progress.value = share;
  }

  function setBusy(busy) {
    isBusy = busy;
    // A disabled button would lose the focus.
    for (const button of document.querySelectorAll(".runs .start")) button.setAttribute("aria-disabled", busy);
    if (document.activeElement === stop) start.focus();
    stop.hidden = progress.hidden = !busy;
    details.classList.toggle("stale", busy);
    if (python.files) for (const note of document.querySelectorAll(".runs .start small")) note.remove();
  }

  function show(result, words, ...more) {
    headline.replaceChildren(...words);
    details.replaceChildren(...more);
    outcome.dataset.result = result;
  }

  const commandInstead = () => instead.content.cloneNode(true);

  async function run() {
    if (isBusy) return;
    stopper = new AbortController();
    delete outcome.dataset.result;
    setBusy(true);
    try {
      const answer = await python.answer(method, textToSend(), stopper.signal, tell);
      const isSettled = ["verified", "passed", "failed"].includes(answer.result);
      show(answer.result, [built(answer.headline)], built(answer.details), isSettled ? "" : commandInstead());
    } catch (error) {
      const why = error instanceof Obstacle || error instanceof Overdue ? error.message : `It failed with: ${error.message}`;
      if (stopper.signal.aborted) show("error", [built(["b", {}, ["Stopped."]])]);
      else show("error", [built(["b", {}, ["Python cannot run here."]]), ` ${why}`], commandInstead());
    } finally {
      stopper.abort(); // and so any download that is left
      setBusy(false);
    }
  }

  start.onclick = run;
  stop.onclick = () => stopper.abort();
  panel.hidden = false;
  return run;
}

setUpThePanel(document.querySelector("#verify .runs"), "verify", () => "");
const practice = document.querySelector("#practice .runs");
if (practice) {
  const area = setUpTheEditor(practice, settings.broken, setUpThePanel(practice, "practise", () => area.value));
}
