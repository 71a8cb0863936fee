// A plain textarea, with line numbers, indenting and a draft. Tab leaves it, as it leaves any other field.
const INDENT = "    ";

function setUpTheEditor(panel, broken, run) {
  const area = panel.querySelector("textarea");
  const numbers = panel.querySelector(".numbers");
  const key = `fmap-draft:${location.pathname}`;
  area.value = broken;
  const start = area.value; // with the line ends that a textarea gives it

  function number() {
    const count = area.value.split("\n").length;
    numbers.textContent = Array.from({ length: count }, (_, index) => index + 1).join("\n");
    area.rows = Math.max(count + 1, 6);
    numbers.scrollTop = area.scrollTop;
  }

  function keep() {
    try {
      if (area.value === start) localStorage.removeItem(key);
      else localStorage.setItem(key, area.value);
    } catch {
      panel.querySelector(".unkept").hidden = false;
    }
  }

  // Only `execCommand` makes a change that the reader can undo.
  function replace(from, to, text) {
    area.focus();
    area.setSelectionRange(from, to);
    if (!document.execCommand(text ? "insertText" : "delete", false, text)) {
      area.setRangeText(text, from, to, "end");
      area.dispatchEvent(new Event("input"));
    }
  }

  const startOfLine = (place) => area.value.slice(0, place).lastIndexOf("\n") + 1;

  function shift(change) {
    const { selectionStart: first, selectionEnd: last, value } = area;
    const from = startOfLine(first);
    const to = `${value}\n`.indexOf("\n", Math.max(first, last - 1));
    const text = value.slice(from, to).split("\n").map(change).join("\n");
    if (text === value.slice(from, to)) return area.focus();
    replace(from, to, text);
    const end = Math.max(from, last + text.length - (to - from));
    area.setSelectionRange(first === last ? end : from, end);
  }

  function breakTheLine() {
    const before = area.value.slice(startOfLine(area.selectionStart), area.selectionStart);
    const deeper = /^[^#]*:\s*$/.test(before) ? INDENT : "";
    replace(area.selectionStart, area.selectionEnd, `\n${before.match(/^[ \t]*/)[0]}${deeper}`);
  }

  const acts = {
    indent: () => shift((line) => INDENT + line),
    outdent: () => shift((line) => line.replace(/^(?: {1,4}|\t)/, "")),
    reset: () => (replace(0, area.value.length, start), area.setSelectionRange(0, 0)),
  };
  for (const button of panel.querySelectorAll("[data-edit]")) button.onclick = acts[button.dataset.edit];

  area.addEventListener("keydown", (event) => {
    const isChord = (event.ctrlKey || event.metaKey) && !event.altKey; // AltGr types brackets on many keyboards
    const act = isChord && { Enter: run, "]": acts.indent, "[": acts.outdent }[event.key];
    if (act) event.preventDefault(), act();
  });
  // A phone's keyboard names no keys, but it does say what it inserts.
  area.addEventListener("beforeinput", (event) => {
    if (event.inputType === "insertLineBreak" && event.cancelable) event.preventDefault(), breakTheLine();
  });
  area.addEventListener("input", () => (number(), keep()));
  area.addEventListener("scroll", () => (numbers.scrollTop = area.scrollTop));
  try {
    area.value = localStorage.getItem(key) ?? start;
  } catch {
    // The reader is told when there is first a draft to keep.
  }
  number();
  return area;
}
