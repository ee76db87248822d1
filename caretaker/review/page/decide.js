// Edits and decisions. The server keeps them, and works out what they would send.
const STOPPED = "Caretaker does not answer. Start `caretaker review` again: it has kept your decisions.";
const say = (words) => ($("#said").textContent = words);
const parse = (html) => Object.assign(document.createElement("template"), { innerHTML: html }).content;
const nameOf = (key) => `#${key.split("#").pop()}`;
const undoable = [];
let version = document.body.dataset.version;
let editing = null; // the open issue's form, key and choice, and the fields of that which are not saved yet
let saving = Promise.resolve();
let working = Promise.resolve();
let isBusy = false;
let unreadUntil = 0; // a key that comes sooner was meant for what was on the page before

async function ask(path, body, keepalive = false) {
  const post = body && { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body), keepalive };
  const answer = await fetch(path, post).catch(() => Promise.reject(new Error(STOPPED)));
  if (!answer.ok) throw new Error(answer.status === 403 ? STOPPED : await answer.text());
  return answer.headers.get("Content-Type").includes("json") ? answer.json() : answer.text();
}
addEventListener("unhandledrejection", (event) => (event.preventDefault(), say(event.reason.message)));

articleOf = async (key) => {
  if (key !== $("article")?.dataset.key) unreadUntil = 0;
  await save().catch(() => {});
  return parse(await ask(`issue?${new URLSearchParams({ key })}`));
};

// The row that a decision on the open issue leads to.
function nextAfter(key) {
  const isOpen = (row) => !isDone(row) && row.dataset.key !== key;
  return neighbour(1, isOpen) ?? shownRows().find(isOpen);
}

function change(changes) {
  const form = $("#decide");
  if (editing?.form !== form) editing = { form, key: $("article").dataset.key, choice: JSON.parse(form.dataset.choice) };
  editing.unsaved = { ...editing.unsaved, ...(typeof changes === "function" ? changes(editing.choice) : changes) };
  Object.assign(editing.choice, editing.unsaved);
  clearTimeout(change.timer);
  change.timer = setTimeout(save, 150);
}

// One save at a time, so that an older one cannot arrive last.
function save() {
  const edit = editing;
  return (saving = saving.catch(() => {}).then(async () => {
    const choice = edit?.unsaved;
    if (!choice) return;
    edit.unsaved = null;
    const { form } = await ask("edit", { key: edit.key, choice }).catch((error) => {
      if (error.message === STOPPED) edit.unsaved = { ...choice, ...edit.unsaved };
      else editing = null;
      throw error;
    });
    edit.form.dataset.choice = JSON.stringify(edit.choice);
    if (edit.form.isConnected && !edit.unsaved) redraw(parse(form), edit.choice);
  }));
}

// Only what follows from the choice is replaced, so that the field in use keeps its text and its focus.
function redraw(fresh, choice) {
  const ticked = document.activeElement.closest("#labels input")?.value;
  for (const part of all("[data-redrawn]", fresh)) $(`#${part.id}`).replaceWith(part);
  for (const id of ["approval", "restore", "duplicate"]) $(`#${id}`).hidden = fresh.getElementById(id).hidden;
  if (choice.comment === null) $("#comment").value = fresh.getElementById("comment").value;
  if (ticked) (all("#labels input").find((box) => box.value === ticked) ?? $("#new-label")).focus();
}

function setLabel(name, isOn) {
  const others = (names) => names.filter((each) => each.toLowerCase() !== name.toLowerCase());
  change(({ add, drop }) => ({ add: [...others(add), ...(isOn ? [name] : [])], drop: [...others(drop), ...(isOn ? [] : [name])] }));
}

function addTypedLabel() {
  const name = $("#new-label")?.value.trim();
  if (name) setLabel(name, true), ($("#new-label").value = "");
}

// Closing is shown before it is sent, so its key only chooses it.
async function closeAs(reason) {
  if (!$("#decide:enabled")) return;
  const close = ($("#close").value = $("#close").value === reason ? "" : reason);
  change({ close });
  $("#duplicate").hidden = close !== "duplicate";
  if (close === "duplicate") $("#original").focus(), $("#original").select();
  await save();
  say(close ? `Press ${close === "duplicate" ? "Enter" : "a"} to close it.` : "It stays open.");
}

const FIELDS = {
  comment: (field) => ({ comment: field.value }),
  instructions: (field) => ({ instructions: field.value }),
  hint: (field) => ({ hint: field.value }),
  approve: (field) => ({ approve: field.checked }),
  close: (field) => ({ close: field.value }),
  original: (field) => ({ original: Number(field.value.match(/^\D*(\d{1,9})\s*$/)?.[1] ?? 0) }),
  "new-finding": (field) => ({ finding: field.value }),
};
$("#issue").oninput = ({ target }) => {
  if (FIELDS[target.id]) change(FIELDS[target.id](target));
  else if (target.closest("#labels")) setLabel(target.value, target.checked);
};
$("#issue").onbeforeinput = (event) => {
  if (event.target.id === "original" && /^\D$/.test(event.data ?? "")) event.preventDefault();
};
$("#issue").addEventListener("focusout", ({ target }) => target.id === "new-label" && target.isConnected && addTypedLabel());
$("#issue").onclick = ({ target }) => {
  if (target.id === "restore") change({ comment: null }), $("#comment").focus();
  if (target.id === "triage") decide("triage");
};
$("#issue").onkeydown = (event) => {
  const onEnter = { "new-label": addTypedLabel, hint: () => decide("triage"), original: () => decide("accept") };
  const action = event.ctrlKey || event.metaKey ? () => decide("accept") : onEnter[event.target.id];
  if (event.key === "Enter" && action && !event.repeat && !event.isComposing) event.preventDefault(), action();
};

// A second press counts only once the next issue is on the page.
async function oneAtATime(work) {
  if (isBusy) return;
  isBusy = true;
  await (working = work().finally(() => (isBusy = false)));
}

const decide = (verb) => oneAtATime(async () => {
  const { key, stamp } = $("article")?.dataset ?? {};
  if (!key || key !== place.issue) return;
  if (verb !== "triage" && performance.now() < unreadUntil) return say(`${nameOf(key)} has only just appeared, so nothing was done.`);
  addTypedLabel();
  await save();
  const { done, refusal } = await ask(verb, { stamps: { [key]: stamp }, choice: JSON.parse($("#decide").dataset.choice) });
  const name = nameOf(key);
  const words = { accept: `${name} is accepted.`, skip: `${name} is skipped.`, triage: `${name} is being triaged.` };
  say(refusal || words[verb]);
  if (done.length && verb !== "triage") undoable.push(done);
  const next = done.length && verb !== "triage" && nextAfter(key);
  await open(next ? next.dataset.key : key);
  if (next) unreadUntil = performance.now() + 400;
  await poll();
  rows.get(place.issue)?.scrollIntoView({ block: "nearest" });
});

const undo = () => oneAtATime(async () => {
  // A reload forgets the order, so then all that is unsent counts as the last decision.
  if (!undoable.length) undoable.push([...rows.keys()].filter((key) => rows.get(key).dataset.fate === "accepted"));
  // A decision may lead to a row that waits, and then it is the decision that is meant.
  const hasJustAccepted = undoable.at(-1).some((key) => rows.get(key).dataset.fate === "accepted");
  const isUndoable = ["accepted", "skipped", !hasJustAccepted && "waiting"].includes($("article")?.dataset.fate);
  const batch = isUndoable && !undoable.at(-1).includes(place.issue) ? [place.issue] : undoable.pop();
  if (!batch.length) return say("There is nothing to undo.");
  const { done, refusal } = await ask("undo", { stamps: Object.fromEntries(batch.map((key) => [key, ""])) });
  say(done.length ? `Undone${batch.length > 1 ? ` for ${done.length} of ${batch.length}` : ""}.` : refusal);
  await open(done[0] ?? batch[0]);
  await poll();
});

const acceptAll = () => oneAtATime(async () => {
  await save();
  const waiting = shownRows().filter((row) => !isDone(row));
  const { stamps, words } = await ask("count", { stamps: Object.fromEntries(waiting.map((row) => [row.dataset.key, row.dataset.stamp])) });
  $("#question").textContent = words.shift();
  $("dialog ul").replaceChildren(...words.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
  $("#confirm").disabled = !Object.keys(stamps).length;
  $("#confirm").onclick = async () => {
    $("dialog").close();
    const { done, refusal } = await ask("accept", { stamps });
    undoable.push(done);
    say(`Accepted ${done.length}. Each can be undone until it is sent. ${refusal}`);
    await poll();
  };
  $("dialog").showModal();
});

function takeRow(row) {
  const { key, group, fate } = row.dataset;
  const old = rows.get(key);
  const hadFocus = old?.contains(document.activeElement);
  rows.set(key, row);
  // Until the filter changes, a row moves only to enter or leave the inbox, so that the list does not jump.
  const waits = (name) => $(`#groups [value="${name}"][data-waits]`) !== null;
  if (old && (fate || waits(group) === waits(old.closest("section").dataset.group))) old.replaceWith(row);
  else old?.remove(), file(row);
  if (old && old.dataset.fate !== fate && ["waiting", "refused", "changed"].includes(fate)) {
    say(`${nameOf(key)} is not sent. ${row.querySelector(".fate").textContent.replace(fate, "")}`);
  } else if (old?.dataset.fate === "triaging" && $("#said").textContent.endsWith("triaged.")) say("");
  if (hadFocus) row.firstElementChild.focus();
}

async function poll() {
  const wasListing = "listing" in document.body.dataset;
  // The next issue is triaged while this one is read. Until the list is whole, each new row could be the next.
  const following = (place.issue && !wasListing && nextAfter(place.issue)?.dataset.key) || "";
  const news = await ask(`rows?${new URLSearchParams({ since: version, following })}`);
  if (news.version < version) return;
  version = news.version;
  $("#news").textContent = news.news;
  document.body.toggleAttribute("data-listing", news.isListing);
  news.rows.forEach((html) => takeRow(parse(html).firstElementChild));
  if (news.rows.length || wasListing !== news.isListing) filter();
  const [article, row] = [$("article")?.dataset, rows.get(place.issue)?.dataset];
  if (!row && news.rows.length && !isNarrow()) return openFirst();
  if (article?.key !== row?.key || !row || ["stamp", "fate", "comments"].every((name) => article[name] === row[name])) return;
  if (isTyping()) return;
  await open(place.issue, false);
  if (article.stamp !== row.stamp) unreadUntil = performance.now() + 700;
}

const focusOn = (id) => () => {
  const field = $("article")?.dataset.key === place.issue ? $(`#${id}`) : null;
  field?.focus();
  if (document.activeElement !== field) return say("That cannot be edited just now."), ignoreTyping();
  const end = field.value.search(/\n\n- (http|\[#)|$/); // of a draft's words, before its links
  field.setSelectionRange?.(end, end);
};
Object.assign(keys, {
  a: () => decide("accept"),
  s: () => decide("skip"),
  u: () => working.then(undo, undo), // however soon it follows the decision
  A: acceptAll,
  e: focusOn("comment"),
  i: focusOn("instructions"),
  l: focusOn("new-label"),
  f: focusOn("new-finding"),
  t: focusOn("hint"),
  d: () => closeAs("duplicate"),
  x: () => closeAs("not_planned"),
});
// The second click of a double click would decide the next issue.
for (const [id, key] of Object.entries({ accept: "a", skip: "s", undo: "u", "accept-all": "A" })) {
  $(`#${id}`).onclick = (event) => event.detail < 2 && keys[key]();
}
$("#cancel").onclick = () => $("dialog").close();
addEventListener("pagehide", () => editing?.unsaved && ask("edit", { key: editing.key, choice: editing.unsaved }, true));

document.body.toggleAttribute("data-listing", true);
(async function keepUp() {
  if (!isBusy) await poll().catch((error) => say(error.message));
  setTimeout(keepUp, 500);
})();
