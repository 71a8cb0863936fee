// Search and filters for the index. Text from records is only ever set as text.
//
// The address holds the filters. A control or a link changes the address, and `show` then makes the controls
// and the list agree with it. The history entry holds how many cases were listed, and which was opened.
// This runs before the data has come, which on a large site takes a while. What is typed meanwhile is kept.
"use strict";

const [section, form, list, count, clear, more] =
  ["cases", "filters", "list", "count", "clear", "more"].map((id) => document.getElementById(id));
const AT_ONCE = Number(list.dataset.atOnce);
const MENUS = { category: "category", family: "family", group: "evaluation group", status: "verdict", audit: "audit result" };
const IN_BACKTICKS = /(?<!`)(``?)(?!`)(.+?)(?<!`)\1(?!`)/;
const inOrder = new Intl.Collator("en", { numeric: true }).compare;
const offered = {}; // what each menu holds, so that a long one is not filled again at each keystroke
let cases, matches, vocabulary, wordsOf;

// Searching, as `fmap list --search` does it.

function searchWords(text) {
  const folded = text.normalize("NFKD").replace(new RegExp(SEARCH.ignored, "g"), "").toLowerCase().toUpperCase();
  return folded.match(new RegExp(SEARCH.word, "g")) ?? [];
}

function withWord(candidates, word) {
  vocabulary ??= SEARCH.vocabulary.split(" ");
  wordsOf ??= new Map(WORD_NUMBERS.map(([stem, numbers]) => [stem, JSON.parse(numbers)]));
  const holdsIt = vocabulary.map((known) => known.includes(word));
  return candidates.filter(({ stem }) => wordsOf.get(stem).some((number) => holdsIt[number]));
}

// The address.

function filtersInAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(["search", ...Object.keys(MENUS)].map((name) => [name, given.get(name) ?? ""]));
}

function addressOf(filters) {
  const query = String(new URLSearchParams(Object.entries(filters).filter(([, value]) => value)));
  return location.href.split("#")[0] + (query && `#${query}`);
}

function go(filters, { inPlace = false } = {}) {
  const address = addressOf(filters);
  history[inPlace || address === location.href ? "replaceState" : "pushState"]({}, "", address);
  show();
}

function remember(facts) {
  history.replaceState({ ...history.state, ...facts }, "");
}

// The controls.

function valuesOf(name, category = "") {
  const fixed = form.elements[name].dataset.values;
  if (fixed !== undefined) return fixed.split(" ").filter(Boolean);
  const within = category ? cases.filter((one) => one.category === category) : cases;
  return [...new Set(within.map((one) => one[name]))].filter(Boolean);
}

// A menu always offers what the address asks for, even a value that no case has.
function fillMenu(name, { category, [name]: chosen }) {
  const menu = form.elements[name];
  const values = name === "group" ? [] : valuesOf(name, name === "family" ? category : "");
  if (chosen && !values.includes(chosen)) values.push(chosen);
  if (offered[name] !== values.join("\n")) {
    offered[name] = values.join("\n");
    const options = document.createDocumentFragment();
    for (const value of "values" in menu.dataset ? values : values.sort(inOrder)) options.append(new Option(value, value));
    menu.replaceChildren(new Option("All", ""), options);
  }
  menu.value = chosen;
  if (name === "group" || name === "audit") menu.parentElement.hidden = !values.length;
}

// The list.

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function withCode(text) {
  return text.split(IN_BACKTICKS).map((part, place) => [part, "", element("code", {}, part)][place % 3]);
}

function item({ stem, id, title, category, status, audit }) {
  const badge = (kind, text) => element("span", { className: `badge ${kind}` }, text);
  return element("li", {},
    element("a", { href: `cases/${stem}.html` },
      element("code", { className: "id" }, id), element("span", {}, ...withCode(title))),
    element("small", {}, category),
    element("span", { className: "badges" }, badge(status, status), audit ? badge(audit, `audit: ${audit}`) : ""));
}

function whyNone(filters) {
  const given = Object.keys(MENUS).filter((name) => filters[name]);
  const described = (name) => `the ${MENUS[name]} “${filters[name]}”`;
  if (filters.audit && !valuesOf("audit").length) return "No case is listed: this site was built without audits.";
  const unknown = given.find((name) => !valuesOf(name).includes(filters[name]));
  if (unknown) return `No case is listed: ${described(unknown)} is unknown on this site.`;
  const wanted = given.map(described);
  if (searchWords(filters.search).length) wanted.push(`every word of “${filters.search}”`);
  return `No case has ${new Intl.ListFormat("en").format(wanted)}.`;
}

function listUpTo(most) {
  for (const one of matches.slice(list.children.length, most)) list.append(item(one));
  const shown = list.children.length;
  const total = `${matches.length.toLocaleString("en")} ${matches.length === 1 ? "case" : "cases"}`;
  more.hidden = shown === matches.length;
  count.textContent = more.hidden ? total : `The first ${shown.toLocaleString("en")} of ${total}`;
}

function show() {
  const filters = filtersInAddress();
  const chosen = Object.keys(MENUS).filter((name) => filters[name]);
  if (form.elements.search.value !== filters.search) form.elements.search.value = filters.search;
  if (!cases) return;
  for (const name in MENUS) fillMenu(name, filters);
  const before = matches;
  matches = cases.filter((one) => chosen.every((name) => one[name] === filters[name]));
  matches = searchWords(filters.search).reduce(withWord, matches);
  if (matches.length !== before.length || matches.some((one, place) => one !== before[place])) list.replaceChildren();
  listUpTo(history.state?.shown ?? AT_ONCE);
  if (!matches.length) count.textContent = whyNone(filters);
  clear.hidden = matches.length > 0 && !chosen.length;
}

// The reader's place. On Back, the browser restores the scroll, once the list is as long as it was.

function moveTo(place) {
  place.focus({ preventScroll: true });
  place.scrollIntoView();
}

function arrive() {
  show();
  const opened = [...list.querySelectorAll("a")].find((link) => link.href === history.state?.opened);
  opened?.focus({ preventScroll: true });
}

function takeTheData() {
  list.removeAttribute("aria-busy");
  if (typeof WORD_NUMBERS === "undefined") {
    count.textContent = "The search could not be loaded, so these cases are not filtered. Reload the page to try again.";
    return;
  }
  matches = cases = CASES.map(([stem, id, title, category, family, group, status, audit]) =>
    ({ stem, id, title, category, family, group, status, audit }));
  for (const name in MENUS) form.elements[name].disabled = false;
  arrive();
}

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", ({ target: { name, value } }) => {
  const filters = { ...filtersInAddress(), [name]: value };
  if (name === "category" && !valuesOf("family", value).includes(filters.family)) filters.family = "";
  go(filters, { inPlace: name === "search" });
  if (!document.activeElement.offsetParent) form.elements.search.focus(); // its menu has just been hidden
});
clear.addEventListener("click", () => {
  go({});
  form.elements.search.focus();
});
more.addEventListener("click", () => {
  const first = list.children.length;
  listUpTo(first + AT_ONCE);
  remember({ shown: list.children.length });
  list.children[first].querySelector("a").focus();
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (list.contains(link)) return remember({ opened: link.href, shown: list.children.length });
  event.preventDefault();
  const place = document.getElementById(link.hash.slice(1));
  if (!place) go(Object.fromEntries(new URLSearchParams(link.hash.slice(1))));
  moveTo(place ?? section);
});
addEventListener("popstate", arrive);
addEventListener("DOMContentLoaded", takeTheData); // it waits for the data's script, even if that fails
form.hidden = false;
count.textContent = "Loading the search…";
list.setAttribute("aria-busy", "true");
show();
