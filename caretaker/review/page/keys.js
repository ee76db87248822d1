// The keyboard. terms.html lists these keys.
function inList(key) {
  const current = issueAt.get(document.activeElement.closest("tr"));
  const move = (by) => (current ? neighbour(current, by) : shown()[0])?.row.querySelector(".open").focus();
  return { j: () => move(1), k: () => move(-1), "/": () => one("#search").focus() }[key];
}

function inIssue(key) {
  const moves = { j: () => step(1), k: () => step(-1), Escape: () => go({ issue: "" }) };
  const decisive = {
    a: () => decideAndGoOn(accept),
    s: () => decideAndGoOn(skip),
    u: undoOpened,
    v: () => one("#new-verdict").focus(),
    l: () => one("#new-label").focus(),
    c: () => one("#new-comment").focus(),
  };
  return moves[key] ?? (data.review && canDecide(opened) ? decisive[key] : undefined);
}

function inField({ key, target, ctrlKey, metaKey }) {
  if (!opened) return undefined;
  if (key === "Escape") return () => dialog.focus();
  if (key === "Enter" && (ctrlKey || metaKey)) return () => decideAndGoOn(accept);
  if (target.id !== "new-label") return undefined;
  if (key === "Enter") return addLabel;
  const last = draftOf(opened).labels.at(-1);
  return key === "Backspace" && !target.value && last ? () => removeLabel(last) : undefined;
}

document.addEventListener("keydown", (event) => {
  if (event.isComposing) return;
  const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
  const act = event.target.matches("input, select, textarea") ? inField(event) : isPlain && (opened ? inIssue : inList)(event.key);
  if (!act) return;
  event.preventDefault();
  // A key that is held down must not accept a hundred issues unseen.
  if (!event.repeat || "jk".includes(event.key)) act();
});
