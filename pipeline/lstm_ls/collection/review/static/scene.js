// One scene: its candidates, the decision, and undoing.

import { $, announce, api, fromTemplate, nameOf, reporting, showProgress, warn } from "./page.js";
import * as player from "./player.js";

const POLL_MS = 500;
const STANDING = { chosen: "You chose", corrected: "You corrected it to", written: "You wrote" };
const history = []; // this tab's decisions, as {id, last, replaced, caption, chosen}
let scene = null;
let correcting = null; // the candidate that the text began as
let isBusy = false; // from a decision until the next scene is shown, so that a second key decides nothing
let list = null;

// `list` has after(scene) and before(scene), which give a neighbour or nothing, and show().
export function useList(given) {
  list = given;
}

// What was typed for it, in the decision that stands or in one that was `undone`, is there to edit.
export async function open(id, undone) {
  scene = await api(`scenes/${id}`);
  [$("list").hidden, $("scene").hidden] = [true, false];
  $("title").textContent = nameOf(scene);
  $("speech").textContent = scene.speech ? `Said: “${scene.speech}”` : "";
  $("candidates").replaceChildren();
  const own = undone ?? (scene.kind === "open" || scene.kind === "rejected" ? {} : scene);
  if (own.caption && own.caption !== own.chosen) startText(own.chosen, own.caption);
  else startText(null);
  show();
  player.play(scene);
  $("title").focus({ preventScroll: true });
  scrollTo(0, 0);
  list.after(scene).then((next) => next && player.prepare(next), () => {});
  poll(scene);
}

// Candidates that come late are added below, so that no number changes its meaning.
function show() {
  $("standing").hidden = scene.kind === "open";
  $("standing").textContent = scene.kind === "rejected" ? "You rejected this scene." : `${STANDING[scene.kind]}: ${scene.caption}`;
  $("waiting").textContent = scene.waiting ? "The model is writing more candidates…" : (scene.problem ?? "");
  for (const text of scene.candidates.slice($("candidates").children.length)) {
    const item = $("candidates").appendChild(fromTemplate("candidate"));
    const [pick, edit] = item.children;
    pick.firstChild.textContent = pick.ariaKeyShortcuts = $("candidates").children.length;
    pick.lastChild.textContent = text;
    pick.onclick = () => decide(text, text);
    edit.ariaLabel = `Edit: ${text}`;
    edit.onclick = () => (startText(text), $("text").focus());
  }
}

async function poll(own) {
  while (scene === own && own.waiting) {
    await new Promise((done) => setTimeout(done, POLL_MS));
    const now = await api(`scenes/${own.id}`).catch(() => own);
    own.candidates = [...new Set([...own.candidates, ...now.candidates])];
    Object.assign(own, { waiting: now.waiting, problem: now.problem });
    if (scene === own) show();
  }
}

function startText(candidate, text = candidate) {
  correcting = candidate;
  $("text").value = text ?? "";
  $("purpose").textContent = candidate ? "Your correction" : "Or write your own";
}

// An action must end when its view is shown: a key that came while it waited for more would be lost.
const alone = (action) =>
  reporting(async (...values) => {
    if (isBusy) return;
    isBusy = true;
    await action(...values).finally(() => (isBusy = false));
  });

const decide = alone(async (caption, chosen) => {
  const { id, last, candidates } = scene;
  let saved;
  announce("");
  try {
    saved = await api(`scenes/${id}/decision`, { last, caption, chosen, candidates });
  } catch (error) {
    if (error.status !== 409) throw new Error(`Not saved. ${error.message}`);
    const { kind, caption: theirs, last: latest } = await api(`scenes/${id}`);
    Object.assign(scene, { kind, caption: theirs, last: latest });
    show();
    throw new Error(`Not saved. ${error.message} Decide again to replace that.`);
  }
  Object.assign(scene, saved);
  history.push({ id, last: saved.last, replaced: last, caption, chosen });
  $("undo").disabled = false;
  warn("");
  announce(caption ? `Saved: ${saved.caption}` : "Saved: the scene is rejected.");
  reporting(showProgress)();
  await go(await list.after(scene));
});

const undo = alone(async () => {
  const { id, last, replaced, ...undone } = history.at(-1);
  const now = await api(`scenes/${id}/undo`, { last }).catch((error) => {
    if (error.status) history.pop(); // it can never be undone
    $("undo").disabled = !history.length;
    throw new Error(`Not undone. ${error.message}`);
  });
  history.pop();
  $("undo").disabled = !history.length;
  // What stands again has a new number.
  for (const earlier of history) if (earlier.last === replaced) earlier.last = now.last;
  warn("");
  announce("Undone.");
  reporting(showProgress)();
  await open(id, undone);
});

async function go(next) {
  if (next) return open(next.id);
  const closed = scene;
  scene = null;
  player.stop();
  [$("list").hidden, $("scene").hidden] = [false, true];
  reporting(list.show)(closed);
}

function moveFocus(step) {
  const picks = [...document.querySelectorAll(".pick")];
  const index = picks.indexOf(document.activeElement);
  picks.at((index < 0 ? Math.min(step, 0) : index + step) % picks.length)?.focus();
}

function editMarked() {
  const marked = document.activeElement.closest("#candidates li");
  if (!marked && $("text").value) $("text").focus();
  else (marked ?? $("candidates")).querySelector(".edit")?.click();
}

const KEYS = {
  ArrowDown: () => moveFocus(1),
  ArrowUp: () => moveFocus(-1),
  e: editMarked,
  w: () => $("text").focus(),
  ...Object.fromEntries(
    Object.entries({ x: "reject", p: "play", m: "sound", ArrowLeft: "previous", ArrowRight: "skip", Escape: "close" }).map(
      ([key, id]) => [key, () => $(id).click()],
    ),
  ),
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  let action = null;
  if (event.target === $("text")) {
    action = { Enter: () => $("writing").requestSubmit(), Escape: () => $("title").focus() }[key];
  } else if (event.target.matches("select, input[type=search]") || (event.target === $("position") && key.startsWith("Arrow"))) {
    return;
  } else if (key === "u") {
    action = () => $("undo").click();
  } else if (scene) {
    action = /^[1-9]$/.test(key) ? () => document.querySelectorAll(".pick")[key - 1]?.click() : KEYS[key];
  } else if (key === "/") {
    action = () => $("query").focus();
  }
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("Arrow")) action(); // a key that is held decides one scene
});

$("writing").onsubmit = (event) => {
  event.preventDefault();
  if ($("text").value.trim()) decide($("text").value, correcting);
  else $("text").focus();
};
$("text").oninput = () => $("text").value || startText(null);
$("reject").onclick = () => decide(null, null);
$("skip").onclick = alone(async () => go(await list.after(scene)));
$("previous").onclick = alone(async () => go(list.before(scene)));
$("close").onclick = alone(() => go(null));
$("undo").onclick = undo;
