// Decisions on a backlog. Each is kept in the browser in the very form that `apply --decisions` reads.
const NOTHING = { labels: [], suggested: [], type: "", comment: "", ready: false, held: "" };
const storageKey = `caretaker:${data.review?.id}`;
let decisions = {};
let sendsUndecided = true;

const canDecide = (issue) => Boolean(issue.options[""][1]);
const stampOf = (issue, verdict = "") => issue.options[verdict]?.[1];
const baseOf = (issue, verdict = "") => data.sendings[issue.options[verdict][0]];
const isChange = (decision) => ["verdict", "labels", "comment"].some((field) => field in decision);

// What the issue gets if it is not skipped.
function draftOf(issue) {
  const { verdict, labels, comment } = decisions[issue.name] ?? {};
  const draft = { ...baseOf(issue, verdict) };
  if (comment !== undefined) draft.comment = comment;
  if (labels) {
    Object.assign(draft, { labels, suggested: [], type: draft.suggests_type ? "" : draft.type });
    const closes = labels.some((name) => name.toLowerCase() === issue.closingLabel.toLowerCase());
    if (closes) draft.group = data.groups.closing;
    else if (issue.closingLabel && draft.group === data.groups.closing) draft.group = data.groups.labelled;
  }
  return draft;
}

function applyDecision(issue) {
  issue.proposed ??= issue.verdict;
  if (!canDecide(issue)) return void (issue.decided = "Nothing to decide");
  const decision = decisions[issue.name];
  issue.decided = !decision ? "Undecided" : decision.skip ? "Skipped" : isChange(decision) ? "Changed" : "Accepted";
  issue.sent = decision?.skip ? NOTHING : draftOf(issue);
  issue.outcome = decision?.skip ? data.groups.skipped : issue.sent.group;
  issue.verdict = decision?.verdict ?? issue.proposed;
}

const isSent = (issue) => ["Accepted", "Changed"].includes(issue.decided) || (issue.decided === "Undecided" && sendsUndecided);

function decide(chosen, change) {
  const changed = chosen.filter(canDecide);
  for (const issue of changed) {
    const decision = change({ ...decisions[issue.name] }, issue);
    if (decision) decisions[issue.name] = { ...decision, shown: stampOf(issue, decision.verdict) };
    else delete decisions[issue.name];
  }
  save();
  redraw(changed);
}

const accept = ({ skip, ...rest }) => rest;
const skip = (decision) => ({ ...decision, skip: true });
const undo = () => null;

function edit(field, value) {
  decide([opened], ({ skip, ...decision }, issue) => {
    const isAsProposed = JSON.stringify(value) === JSON.stringify(baseOf(issue, decision.verdict)[field]);
    if (isAsProposed) delete decision[field];
    else decision[field] = value;
    return decision;
  });
}

function decideAndGoOn(change) {
  addLabel();
  decide([opened], change);
  if (!step(1)) go({ issue: "" });
}

function undoOpened() {
  decide([opened], undo);
  fillForm();
}

function save() {
  try {
    localStorage.setItem(storageKey, JSON.stringify({ version: 1, decisions, sendsUndecided }));
  } catch {
    warn("This browser does not keep decisions, so a reload will lose them. Download them first.");
  }
}

function load() {
  try {
    ({ decisions = {}, sendsUndecided = true } = JSON.parse(localStorage.getItem(storageKey)) ?? {});
  } catch {
    // `save` says so at the first decision.
  }
  const stale = issues.filter(({ name, options }) => {
    const decision = decisions[name];
    return decision && decision.shown !== options[decision.verdict ?? ""]?.[1];
  });
  const dropped = stale.filter((issue) => !decisions[issue.name].skip);
  for (const issue of stale) {
    if (dropped.includes(issue)) delete decisions[issue.name];
    else decisions[issue.name] = { skip: true, shown: stampOf(issue) };
  }
  const numbers = dropped.slice(0, 10).map((issue) => `#${issue.number}`).join(", ");
  if (dropped.length) warn(`Undecided again, because the text or the proposal has changed: ${counted(dropped.length, "issue")} (${numbers}).`);
}

function warn(text) {
  Object.assign(one("#warning"), { textContent: text, hidden: false });
}

// Every issue is listed with a stamp of what it showed, so that `apply` can send nothing else.
function decisionsFile() {
  const lines = data.issues.filter((each) => each.number).map(({ name }) => {
    const issue = issueNamed.get(name);
    const decision = isSent(issue) ? decisions[name] : { skip: true };
    return ` ${JSON.stringify(name)}: ${JSON.stringify({ shown: stampOf(issue) || "none", ...decision })}`;
  });
  const text = `{\n${lines.join(",\n")}\n}\n`;
  // A browser renames a second download of one name, and the command would then apply the first.
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, 31) + text.charCodeAt(at)) >>> 0;
  return { text, name: `decisions-${hash.toString(36)}.json` };
}
const issueNamed = new Map(issues.map((issue) => [issue.name, issue]));

function download() {
  const { text, name } = decisionsFile();
  make("a", { href: URL.createObjectURL(new Blob([text], { type: "application/json" })), download: name }).click();
}

function drawReview() {
  const sent = issues.filter(isSent);
  const count = (state, among = issues) => among.filter((issue) => issue.decided === state).length;
  const states = ["Accepted", "Changed", "Skipped", "Undecided"];
  one("#progress").value = `${states.map((state) => `${figure(count(state))} ${state.toLowerCase()}`).join(", ")}.`;
  const comments = counted(sent.filter((issue) => issue.sent.comment).length, "comment");
  const events = counted(sent.filter((issue) => issue.sent.ready).length, "ready event");
  one("#total").value = `This acts on ${counted(sent.length, "issue")}, with ${comments} and ${events}:`;
  one("#command").textContent = `CARETAKER_ACTIONS=${data.review.actions} caretaker apply ${data.review.run} --decisions ~/Downloads/${decisionsFile().name}`;
  one("#undecided").value = sendsUndecided ? "send" : "skip";
  const left = count("Undecided", shown());
  for (const verb of ["Accept", "Skip"]) {
    Object.assign(one(`#${verb.toLowerCase()}-shown`), { textContent: `${verb} ${figure(left)} undecided`, disabled: !left });
  }
  one("#undo-shown").disabled = !shown().some((issue) => decisions[issue.name]);
  if (opened && canDecide(opened)) drawDraft();
}

// Apart from `drawDraft`, so that nothing is rewritten under the cursor.
function fillForm() {
  one("#decide").hidden = one("#verbs").hidden = !canDecide(opened);
  if (!canDecide(opened)) return;
  const others = Object.keys(opened.options).filter((name) => name && opened.options[name][0] !== opened.options[""][0]);
  const option = (name, value) => new Option(`${name}: ${baseOf(opened, value).group.toLowerCase()}`, value);
  one("#new-verdict").replaceChildren(option(`${opened.proposed} (proposed)`, ""), ...others.map((name) => option(name, name)));
  one("#new-verdict").value = decisions[opened.name]?.verdict ?? "";
  one("#new-comment").value = draftOf(opened).comment;
  one("#new-label").value = "";
}

function drawDraft() {
  const draft = draftOf(opened);
  one("#state").replaceChildren(opened.decided);
  one("#decide").classList.toggle("skipped", opened.decided === "Skipped");
  one("#undo").disabled = !decisions[opened.name];
  const key = JSON.stringify(draft.labels);
  if (one("#set-labels").dataset.key !== key) {
    const tag = (name) => make("button", { className: "tag", value: name, ariaLabel: `Remove ${name}` }, make("bdi", {}, name), " ×");
    one("#set-labels").replaceChildren(...draft.labels.map(tag));
    one("#set-labels").dataset.key = key;
  }
  const notes = [
    draft.suggested.length && `Suggested, for a maintainer to confirm on GitHub: ${draft.suggested.join(", ")}.`,
    draft.type && `The issue's type is ${draft.suggests_type ? "suggested as" : "set to"} ${draft.type}.`,
    draft.ready ? "A ready event hands the plan to your coding agent." : draft.held ? `The ready event waits until a maintainer approves it. ${draft.held}` : "No ready event.",
  ];
  one("#also").replaceChildren(...notes.filter(Boolean).map((note) => make("p", {}, note)));
}

function addLabel() {
  const name = one("#new-label").value.replace(/[\s\p{Cc}]/gu, " ").trim();
  one("#new-label").value = "";
  if (!name || !opened) return;
  const { labels } = draftOf(opened);
  if (!labels.some((other) => other.toLowerCase() === name.toLowerCase())) edit("labels", [...labels, name]);
}

function removeLabel(name) {
  edit("labels", draftOf(opened).labels.filter((other) => other !== name));
  one("#new-label").focus();
}

function startReview() {
  load();
  const on = (selector, event, act) => one(selector).addEventListener(event, ({ target }) => act(target));
  const undecided = () => shown().filter((issue) => issue.decided === "Undecided");
  one("#known-labels").append(...data.review.labels.map((name) => new Option(name)));
  on("#accept", "click", () => decideAndGoOn(accept));
  on("#skip", "click", () => decideAndGoOn(skip));
  on("#undo", "click", undoOpened);
  on("#accept-shown", "click", () => decide(undecided(), accept));
  on("#skip-shown", "click", () => decide(undecided(), skip));
  on("#undo-shown", "click", () => confirm("Undo the decisions on all the issues shown?") && decide(shown(), undo));
  on("#download", "click", download);
  on("#undecided", "input", ({ value }) => {
    sendsUndecided = value === "send";
    decide([], undo);
  });
  on("#new-verdict", "input", ({ value }) => {
    // Another verdict brings its own labels and comment.
    decide([opened], () => (value ? { verdict: value } : null));
    one("#new-comment").value = draftOf(opened).comment;
  });
  on("#new-comment", "input", ({ value }) => edit("comment", value.trim()));
  on("#new-label", "change", addLabel);
  on("#set-labels", "click", (target) => target.closest("button") && removeLabel(target.closest("button").value));
  addEventListener("storage", ({ key }) => {
    if (key !== storageKey) return;
    load();
    redraw();
    if (opened) fillForm();
  });
}
