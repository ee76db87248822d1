// The table, its filters, and the address that holds them.
const one = (selector) => document.querySelector(selector);
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const figure = (count) => count.toLocaleString("en");
const counted = (count, noun) => `${figure(count)} ${noun}${count === 1 ? "" : "s"}`;

const data = JSON.parse(one("#data").textContent);
const tones = new Map(data.tones);
const body = one("#issues tbody");
const dialog = one("dialog");
const fields = [...document.querySelectorAll(".filters input, .filters select")];
const issues = data.issues.map((issue, index) => ({ ...issue, row: body.rows[index] }));
const issueAt = new Map(issues.map((issue) => [issue.row, issue]));
let opened = null;

// Each facet gives the values that an issue has. All but the labels divide the issues, so their counts add up.
const facets = {
  outcome: (issue) => [issue.outcome],
  verdict: (issue) => [issue.verdict],
  comment: (issue) => [issue.sent.comment ? "Gets a comment" : "No comment"],
  label: (issue) => (labelsOf(issue).length ? labelsOf(issue) : ["(no label)"]),
  decision: (issue) => [issue.decided],
};
const labelsOf = ({ sent }) => [...sent.labels, ...sent.suggested];

function drawRow(issue) {
  const [outcome, , verdict, sends] = issue.row.cells;
  const { sent } = issue;
  outcome.replaceChildren(make("span", { className: `chip ${tones.get(issue.outcome)}` }, issue.outcome));
  if (["Accepted", "Changed"].includes(issue.decided)) outcome.append(make("small", {}, `✓ ${issue.decided}`));
  verdict.textContent = issue.verdict;
  if (sends.matches(".sends")) {
    const tags = labelsOf(issue).map((name) => make("bdi", { className: "tag" }, name));
    sends.replaceChildren(...tags, make("span", { className: "said" }, sent.comment.slice(0, 200)));
  }
  issue.sentWords = [...labelsOf(issue), sent.comment].join("\n").toLowerCase();
}

function drawCounts() {
  const wanted = address();
  for (const select of fields.filter((field) => field.id in facets)) {
    const counts = new Map(select.id === "outcome" ? [...tones.keys()].map((name) => [name, 0]) : []);
    for (const value of issues.flatMap(facets[select.id])) counts.set(value, (counts.get(value) ?? 0) + 1);
    const chosen = wanted.get(select.id);
    if (chosen && !counts.has(chosen)) counts.set(chosen, 0);
    const listed = [...counts].filter(([value, count]) => count || value === chosen);
    if (select.id !== "outcome") listed.sort((a, b) => b[1] - a[1]);
    select.replaceChildren(new Option("All", ""), ...listed.map(([value, n]) => new Option(`${value} (${figure(n)})`, value)));
    if (select.id === "outcome") one("#groups")?.replaceChildren(...listed.map(groupButton));
  }
}

function groupButton([name, count]) {
  const number = make("strong", {}, figure(count));
  return make("button", { className: tones.get(name), value: name }, number, name);
}

// "#12", "owner/repo#12" and an issue's URL each mean that issue alone.
function matcher(word) {
  const [, repository, number] = word.match(/(?:^|([\w.-]+\/[\w.-]+))(?:#|\/issues\/)(\d+)\/?(?:[?#].*)?$/) ?? [];
  if (!number) return (issue) => issue.words.includes(word) || issue.sentWords.includes(word);
  return (issue) => issue.number === +number && (!repository || issue.name.toLowerCase() === `${repository}#${number}`);
}

const address = () => new URLSearchParams(location.hash.slice(1));

function go(changes, { replace = false } = {}) {
  const next = address();
  for (const [name, value] of Object.entries(changes)) value ? next.set(name, value) : next.delete(name);
  history[replace ? "replaceState" : "pushState"](null, "", `#${next}`);
  follow();
}

function follow() {
  const wanted = address();
  for (const field of fields) if (field.value !== (wanted.get(field.id) ?? "")) field.value = wanted.get(field.id) ?? "";
  for (const button of document.querySelectorAll("#groups button")) button.ariaPressed = button.value === wanted.get("outcome");
  const tests = (wanted.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean).map(matcher);
  for (const [name, valuesOf] of Object.entries(facets)) {
    if (wanted.get(name)) tests.push((issue) => valuesOf(issue).includes(wanted.get(name)));
  }
  for (const issue of issues) {
    const isHidden = !tests.every((test) => test(issue));
    if (issue.row.hidden !== isHidden) issue.row.hidden = isHidden;
  }
  one("#count").value = `${figure(shown().length)} of ${figure(issues.length)} shown`;
  one("#clear").hidden = !tests.length;
  open(issues.find((issue) => issue.name === wanted.get("issue")) ?? null);
  if (data.review) drawReview();
}

const shown = () => issues.filter((issue) => !issue.row.hidden);

function neighbour(issue, step) {
  const others = step > 0 ? issues.slice(issues.indexOf(issue) + 1) : issues.slice(0, issues.indexOf(issue)).reverse();
  return others.find((other) => !other.row.hidden);
}

function open(issue) {
  const before = opened;
  opened = issue;
  if (issue) {
    one("#place").textContent = issue.row.hidden ? "" : `${figure(shown().indexOf(issue) + 1)} of ${figure(shown().length)}`;
    one("#previous").disabled = !neighbour(issue, -1);
    one("#next").disabled = !neighbour(issue, 1);
  }
  if (issue === before) return;
  if (!issue) {
    dialog.close();
    (before.row.hidden ? shown()[0] : before)?.row.querySelector(".open").focus();
    return;
  }
  const content = issue.row.querySelector("template").content.cloneNode(true);
  one("#heading").replaceChildren(content.querySelector("header"));
  one("article").replaceChildren(content);
  for (const place of dialog.querySelectorAll("[data-prompt]")) {
    place.textContent = one(`#prompt-${place.dataset.prompt}`).content.textContent;
  }
  if (data.review) fillForm();
  if (!dialog.open) dialog.showModal();
  dialog.focus();
  dialog.scrollTop = 0;
}

// Back leads to the list, however many issues have been stepped through.
function step(by) {
  const other = neighbour(opened, by);
  if (other) go({ issue: other.name }, { replace: true });
  return other;
}

function sort(header) {
  const sign = header.ariaSort === "ascending" ? -1 : 1;
  for (const other of header.parentElement.cells) other.ariaSort = null;
  header.ariaSort = sign > 0 ? "ascending" : "descending";
  const order = [...tones.keys()];
  const valueOf = ({ row, outcome }) => {
    const cell = row.cells[header.cellIndex];
    return header.cellIndex === 0 ? order.indexOf(outcome) : "number" in cell.dataset ? +cell.dataset.number : cell.textContent;
  };
  issues.sort((a, b) => sign * ((valueOf(a) > valueOf(b)) - (valueOf(a) < valueOf(b))));
  body.append(...issues.map((issue) => issue.row));
}

function redraw(changed = issues) {
  for (const issue of changed) {
    issue.sent = data.sendings[issue.options[""][0]];
    if (data.review) applyDecision(issue);
    drawRow(issue);
  }
  drawCounts();
  follow();
}

one(".filters").addEventListener("input", ({ target }) =>
  go({ [target.id]: target.value }, { replace: target.id === "search" && address().has("search") }),
);
one("#clear").addEventListener("click", () => go(Object.fromEntries(fields.map((field) => [field.id, ""]))));
one("#close").addEventListener("click", () => go({ issue: "" }));
one("#previous").addEventListener("click", () => step(-1));
one("#next").addEventListener("click", () => step(1));
dialog.addEventListener("close", () => opened && !dialog.open && go({ issue: "" }));
document.addEventListener("click", ({ target }) => {
  const group = target.closest("#groups button");
  if (group) go({ outcome: group.ariaPressed === "true" ? "" : group.value });
  else if (target.closest("#issues th")) sort(target.closest("th"));
  else if (target.closest(".open")) go({ issue: issueAt.get(target.closest("tr")).name });
});
addEventListener("popstate", () => redraw([]));
addEventListener("DOMContentLoaded", () => {
  if (data.review) startReview();
  redraw();
});
