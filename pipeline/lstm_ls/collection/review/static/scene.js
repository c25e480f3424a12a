// One scene: its candidates, and what its buttons do.

import { navigate, view } from "./address.js";
import { api } from "./api.js";
import * as changes from "./changes.js";
import * as drafts from "./drafts.js";
import { $, announce, emit, factsOf, fromTemplate, nameOf, reporting, warn } from "./page.js";
import * as player from "./player.js";
import * as queue from "./queue.js";

const POLL_MS = 500;
const DOUBLE_CLICK = { ms: 500, pixels: 30 };
const STANDING = { chosen: "You chose", corrected: "You corrected it to", written: "You wrote" };
export let current = null;
let isBusy = false; // from a decision until the next scene is shown, so that a second key decides nothing
let lastClick = null;

export async function show(id) {
  const own = view;
  const scene = await api(`scenes/${encodeURIComponent(id)}`).catch((error) => {
    if (view !== own) return;
    close(); // only the way back stays
    [$("list").hidden, $("scene").hidden, $("work").hidden] = [true, false, true];
    throw error;
  });
  if (view !== own) return;
  current = scene;
  emit("switched");
  [$("list").hidden, $("scene").hidden, $("work").hidden] = [true, false, false];
  $("title").textContent = nameOf(scene);
  $("facts").textContent = factsOf(scene).join(" · ");
  $("speech").textContent = scene.speech ? `Said: “${scene.speech}”` : "";
  $("candidates").replaceChildren();
  showCandidates();
  drafts.showDrafts(scene);
  player.play(scene);
  $("title").focus({ preventScroll: true });
  scrollTo(0, 0);
  queue.after(scene).then((next) => next && player.prepare(next), () => {});
  poll(scene);
}

// Returns the scene that was open.
export function close() {
  const closed = current;
  current = null;
  emit("switched");
  player.stop();
  $("scene").hidden = true;
  return closed;
}

// Candidates that come late are added below, so that no number changes its meaning.
function showCandidates() {
  const { kind, caption, chosen, candidates, waiting, problem } = current;
  $("standing").hidden = kind === "open";
  $("standing").firstElementChild.textContent = kind === "rejected" ? "You rejected this scene." : `${STANDING[kind]}: ${caption}`;
  $("waiting").textContent = waiting ? "The model is writing more candidates…" : (problem ?? "");
  for (const text of candidates.slice($("candidates").children.length)) {
    const item = $("candidates").appendChild(fromTemplate("candidate"));
    const [pick, edit] = item.children;
    pick.firstChild.textContent = pick.ariaKeyShortcuts = $("candidates").children.length;
    pick.lastChild.textContent = text;
    pick.onclick = () => decide(text, text);
    edit.ariaLabel = `Edit: ${text}`;
    edit.onclick = () => drafts.edit(text);
  }
  candidates.forEach((text, index) => $("candidates").children[index].firstChild.setAttribute("aria-current", text === chosen));
}

async function poll(own) {
  while (current === own && own.waiting) {
    await new Promise((done) => setTimeout(done, POLL_MS));
    const now = await api(`scenes/${own.id}`).catch(() => own);
    own.candidates = [...new Set([...own.candidates, ...now.candidates])];
    Object.assign(own, { waiting: now.waiting, problem: now.problem });
    if (current === own) showCandidates();
  }
}

// An action must end when its view is shown: a key that came while it waited for more would be lost.
const alone = (action) =>
  reporting(async (...values) => {
    if (isBusy) return;
    isBusy = true;
    warn("");
    $("work").ariaBusy = true;
    await action(...values).finally(() => ($("work").ariaBusy = isBusy = false));
  });

// One scene replaces another in the history, so that Back leads to the list.
const go = (next) => navigate({ ...view, scene: next?.id }, { replace: Boolean(next && view.scene) });

// Goes to the scene that `find` gives, unless the reviewer has gone elsewhere meanwhile.
async function move(find) {
  const own = view;
  const next = await find(current);
  if (view === own) await go(next);
}

const decide = alone((caption, chosen) =>
  move(async (scene) => {
    await changes.decide(scene, caption, chosen);
    return queue.after(scene);
  }),
);

// The second click of a double click lands on what the first has brought, which nobody has seen.
// A touch screen may not count its taps, so time and place are compared too.
function refuseSecondClick(event) {
  if (!event.detail) return; // a key
  const [earlier, { timeStamp, clientX, clientY }] = [lastClick, event];
  lastClick = event;
  const isNear = earlier && timeStamp - earlier.timeStamp < DOUBLE_CLICK.ms && Math.hypot(clientX - earlier.clientX, clientY - earlier.clientY) < DOUBLE_CLICK.pixels;
  if ((event.detail > 1 || isNear) && event.target.closest(".decides")) {
    event.preventDefault();
    event.stopPropagation();
  }
}

addEventListener("click", refuseSecondClick, { capture: true });
addEventListener("changed", ({ detail: { id, kind, caption, chosen, last } }) => {
  if (current?.id !== id) return;
  Object.assign(current, { kind, caption, chosen, last });
  showCandidates();
});
$("writing").onsubmit = (event) => {
  event.preventDefault();
  if ($("text").value.trim()) decide($("text").value, drafts.source || null);
  else $("text").focus();
};
$("reject").onclick = () => decide(null, null);
$("withdraw").onclick = alone(async () => {
  await changes.withdraw(current);
  if (current) drafts.showDrafts(current);
  $("title").focus();
});
$("undo").onclick = alone(async () => go({ id: await changes.undo() }));
$("skip").onclick = alone(() => (announce(""), move(queue.after)));
$("previous").onclick = alone(() => (announce(""), move(queue.before)));
$("close").onclick = () => go(null);
$("similar").onclick = () => navigate({ like: current.id });
$("siblings").onclick = () => navigate({ video: current.video, show: "all", order: "time" });
