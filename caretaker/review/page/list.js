// The list, its filters and the open issue. The report has only this; the inbox adds decide.js.
"use strict";
const $ = (selector) => document.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const DONE = ["accepted", "sent", "rehearsed", "skipped"];
const isNarrow = () => matchMedia("(max-width: 50rem)").matches;
const rows = new Map(all("#rows li").map((row) => [row.dataset.key, row]));
const shownRows = () => all("#rows section:not([hidden]) li:not([hidden])");
const sectionOf = (group) => $(`#rows section[data-group="${group}"]`);
// A redraw would take the focus from the field, and the next letters would be keys.
const isTyping = () => document.activeElement.closest("#decide:enabled") !== null;
const isDone = (row) => DONE.includes(row.dataset.fate);
const place = { group: "", finding: "", search: "", issue: "" };
const keys = {};

// decide.js puts a request in the place of this.
let articleOf = async (key) => {
  const article = document.getElementById(key).content.cloneNode(true);
  for (const each of all("[data-prompt]", article)) each.append($(`#prompt-${each.dataset.prompt}`).content.textContent);
  return article;
};

function matches(row) {
  const { finding, key, words } = row.dataset;
  const wanted = place.search.trim().toLowerCase();
  const number = wanted.match(/^(?:#|\S+\/issues\/)(\d+)/);
  if (place.finding && finding !== place.finding) return false;
  if (!wanted || number) return !wanted || key.endsWith(`#${number[1]}`);
  return `${words} ${row.textContent} ${document.getElementById(key)?.content.textContent ?? ""}`.toLowerCase().includes(wanted);
}

function filter() {
  let waiting = 0;
  for (const button of all("#groups button")) {
    const section = sectionOf(button.value);
    const members = all("li", section);
    const waits = "waits" in button.dataset;
    const count = [...rows.values()].filter((row) => row.dataset.group === button.value).length;
    for (const row of members) row.hidden = !matches(row);
    // The inbox opens on what needs a person. A report, or a search, covers everything.
    const isChosen = place.group ? place.group === button.value : waits || place.search || !$("#accept");
    section.hidden = !isChosen || members.every((row) => row.hidden);
    button.lastChild.textContent = count.toLocaleString("en");
    button.hidden = !waits && !count;
    button.setAttribute("aria-pressed", place.group === button.value);
    waiting += waits ? count : 0;
  }
  const listed = all("#finding option").map((option) => option.value);
  const findings = new Set([...rows.values()].map((row) => row.dataset.finding));
  $("#finding").append(...[...findings].filter((name) => !listed.includes(name)).sort().map((name) => new Option(name)));
  $("#finding").value = place.finding;
  $("#empty").hidden = waiting > 0 || "listing" in document.body.dataset;
  $("#no-match").hidden = !waiting || shownRows().length > 0;
  markCurrent();
}

// Only one row is a tab stop, or Tab would have to pass them all.
function markCurrent() {
  for (const button of all('#rows [tabindex="0"]')) Object.assign(button, { tabIndex: -1, ariaCurrent: null });
  const shown = shownRows();
  const row = shown.find((each) => each.dataset.key === place.issue);
  const button = (row ?? shown[0])?.firstElementChild;
  if (button) Object.assign(button, { tabIndex: 0, ariaCurrent: row ? "true" : null });
}

function remember(how) {
  const address = `#${new URLSearchParams(Object.entries(place).filter(([, value]) => value))}`;
  if (address !== location.hash) history[how](null, "", address);
}

async function open(key, takesFocus = true) {
  const [shown, leavesField] = [$("article"), takesFocus && isTyping()];
  const isAnother = key !== shown?.dataset.key;
  place.issue = rows.has(key) ? key : "";
  remember(document.body.classList.contains("has-issue") || !isNarrow() ? "replaceState" : "pushState");
  document.body.classList.toggle("has-issue", place.issue !== "");
  markCurrent();
  if (!place.issue) return $("#issue").replaceChildren();
  if (isAnother) rows.get(key).scrollIntoView({ block: "nearest" });
  const article = await articleOf(key);
  if (place.issue !== key) return;
  const hadFocus = $("#issue").contains(document.activeElement);
  // A late answer must not replace a form that has been drawn, or entered, meanwhile.
  const isInUse = $("article")?.dataset.key === key && ($("article") !== shown || (isTyping() && !leavesField));
  if (!isInUse) $("#issue").replaceChildren(article);
  if (!isInUse && isAnother) $("#issue").scrollTop = 0;
  if ((takesFocus || hadFocus) && !isTyping()) $("article").focus({ preventScroll: true });
}

function neighbour(step, fits = () => true) {
  const shown = step > 0 ? shownRows() : shownRows().reverse();
  return shown.slice(shown.indexOf(rows.get(place.issue)) + 1).find(fits);
}

function move(step) {
  const row = neighbour(step);
  if (row) open(row.dataset.key);
}

function openFirst() {
  const first = shownRows().find((row) => !isDone(row)) ?? shownRows()[0];
  return open(isNarrow() ? "" : first?.dataset.key, false);
}

const file = (row) => sectionOf(row.dataset.group).lastElementChild.append(row);

function setFilter(name, value) {
  place[name] = value;
  for (const row of rows.values()) if (row.closest("section").dataset.group !== row.dataset.group) file(row);
  filter();
  if (!shownRows().includes(rows.get(place.issue))) openFirst();
  remember("replaceState");
}

function backToList() {
  const row = rows.get(place.issue);
  if (isNarrow()) open("");
  row?.firstElementChild.focus();
}

function followAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  for (const name in place) place[name] = given.get(name) ?? "";
  $("#search").value = place.search;
  filter();
  rows.has(place.issue) ? open(place.issue) : openFirst();
}

Object.assign(keys, { j: () => move(1), k: () => move(-1), "/": () => $("#search").focus(), Escape: backToList });
$("#next").onclick = keys.j;
$("#previous").onclick = keys.k;
$("#back").onclick = backToList;
$("#search").oninput = (event) => setFilter("search", event.target.value);
$("#finding").onchange = (event) => setFilter("finding", event.target.value);
for (const button of all("#groups button")) button.onclick = () => setFilter("group", place.group === button.value ? "" : button.value);
$("#rows").onclick = (event) => event.target.closest("li") && open(event.target.closest("li").dataset.key);

// Words that were meant for a field must not run as keys. A pause, or Escape, ends them.
let typingUntil = 0;
const ignoreTyping = () => (typingUntil = performance.now() + 1500);

addEventListener("keydown", (event) => {
  if (event.key === "Escape") typingUntil = 0;
  if ($("dialog[open]") || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const field = event.target.closest("textarea, select, input:not([type=checkbox])");
  if (field) {
    // In a menu, a letter would pick whatever starts with it.
    if (field.matches("select") && /^\S$/.test(event.key)) event.preventDefault();
    if (event.key !== "Escape" && !(event.key === "Enter" && field.id === "search")) return;
    event.preventDefault();
    ($("article") ?? $('#rows [tabindex="0"]') ?? $("#groups button")).focus({ preventScroll: true });
  } else if (performance.now() < typingUntil) {
    ignoreTyping();
  } else if (keys[event.key] && !(event.repeat && !"jk".includes(event.key))) {
    event.preventDefault();
    keys[event.key]();
  }
});
addEventListener("popstate", followAddress);
addEventListener("DOMContentLoaded", followAddress);
