// Search and filters for the index. Text from records is only ever set as text.
"use strict";

const form = document.getElementById("filters");
const list = document.getElementById("list");
const more = document.getElementById("more");
const atOnce = Number(list.dataset.atOnce);
const FILTERS = ["category", "family", "status"];
const cases = CASES.map(([stem, id, title, category, family, status, words]) => ({
  stem, id, title, category, family, status,
  text: `${id} ${title} ${category} ${family} ${words}`.toLowerCase(),
}));
let matches = cases;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function item({ stem, id, title, category, status }) {
  return element("li", {},
    element("a", { href: `cases/${stem}.html` }, element("code", {}, id), element("span", {}, title)),
    element("small", {}, category),
    element("span", { className: `badge ${status}` }, status));
}

function showMore() {
  const start = list.children.length;
  list.append(...matches.slice(start, start + atOnce).map(item));
  const shown = list.children.length;
  more.hidden = shown === matches.length;
  const total = `${matches.length.toLocaleString("en")} ${matches.length === 1 ? "case" : "cases"}`;
  document.getElementById("count").textContent =
    more.hidden ? total : `The first ${shown.toLocaleString("en")} of ${total}`;
  return list.children[start];
}

function filter() {
  const words = form.elements.search.value.toLowerCase().split(/\s+/);
  const chosen = FILTERS.map((name) => [name, form.elements[name].value]).filter(([, value]) => value);
  matches = cases.filter((one) =>
    chosen.every(([name, value]) => one[name] === value) && words.every((word) => one.text.includes(word)));
  list.replaceChildren();
  showMore();
}

// The address holds the filters, so that a link or the back button restores them.
function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const name of ["search", ...FILTERS]) {
    const field = form.elements[name];
    field.value = wanted.get(name) ?? "";
    if (field.selectedIndex < 0) field.value = "";
  }
  filter();
  if (FILTERS.some((name) => wanted.has(name))) document.getElementById("cases").scrollIntoView();
}

for (const name of ["category", "family"]) {
  const options = document.createDocumentFragment();
  for (const value of [...new Set(cases.map((one) => one[name]))].filter(Boolean).sort()) {
    options.append(new Option(value, value));
  }
  form.elements[name].append(options);
}
form.hidden = false;
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  filter();
  history.replaceState(null, "", `#${new URLSearchParams([...new FormData(form)].filter(([, value]) => value))}`);
});
more.addEventListener("click", () => showMore().querySelector("a").focus());
addEventListener("hashchange", () => location.hash === "#cases" || followAddress());
followAddress();
