// Saving decisions, withdrawals and undos. One whose answer was lost is sent again, which the server allows.

import { api, refreshState } from "./api.js";
import { draftsOf, keepDrafts, savedText } from "./drafts.js";
import { $, announce, emit, warn } from "./page.js";

const UNCONFIRMED = "A decision may not be saved yet, and will be sent again.";
const made = []; // this tab's changes that can be undone, as {id, last, replaced, drafts, wish}
let unconfirmed = null; // a change, as {id, action, body, done, wish}
let resending = null;

// "changed" gives its listeners the scene's new record.
async function send(change) {
  const { id, action, body, done } = change;
  let now;
  try {
    now = await api(`scenes/${id}/${action}`, body);
  } catch (error) {
    setUnconfirmed(!error.status || error.status === 403 ? change : null); // a new token may come
    if (unconfirmed) throw error;
    if (action === "undo") made.pop(); // it can never be undone
    $("undo").disabled = !made.length;
    if (error.status === 409) emit("changed", await api(`scenes/${id}`));
    const advice = error.status === 409 && action === "decision" ? " Decide again to replace that." : "";
    throw new Error(`${action === "undo" ? "Not undone" : "Not saved"}. ${error.message}${advice}`);
  }
  setUnconfirmed(null);
  announce(done(now));
  $("undo").disabled = !made.length;
  emit("changed", now);
  refreshState().catch(() => {});
}

function setUnconfirmed(change) {
  unconfirmed = change;
  warn(change ? UNCONFIRMED : "", "unconfirmed");
}

const resend = () => (resending ??= send(unconfirmed).finally(() => (resending = null)));

// An unconfirmed change must precede any other. Returns it, if there was one. `wish` tells the same from another.
async function settle(wish) {
  const change = unconfirmed;
  if (!change) return null;
  await resend().catch((error) => {
    throw unconfirmed && wish !== change.wish ? new Error("Your newer choice was not saved. Make it again when the server answers.") : error;
  });
  return change;
}

// `scene` is kept up to date by "changed". No caption rejects it.
export async function decide(scene, caption, chosen) {
  const wish = JSON.stringify([scene.id, caption, chosen]);
  await settle(wish);
  const { id, last, candidates } = scene;
  const drafts = draftsOf(id);
  if (made.at(-1)?.last === last && made.at(-1).wish === wish) return; // as when it has just been sent again
  announce("");
  const done = (now) => {
    made.push({ id, last: now.last, replaced: last, drafts, wish });
    if (JSON.stringify(draftsOf(id)) === JSON.stringify(drafts)) keepDrafts(id, []);
    return caption ? `Saved: ${now.caption}` : "Saved: the scene is rejected.";
  };
  await send({ id, action: "decision", body: { last, caption, chosen, candidates }, done, wish });
}

export async function withdraw(scene) {
  const wish = `withdraw ${scene.id}`;
  await settle(wish);
  if (scene.kind === "open") return;
  const { id, last } = scene;
  const [drafts, typed] = [draftsOf(id), savedText(scene)];
  const done = (now) => {
    made.push({ id, last: now.last, replaced: last, drafts });
    keepDrafts(id, [...new Map([...typed, ...drafts])]);
    return "Withdrawn: the scene is no longer marked as reviewed.";
  };
  await send({ id, action: "withdrawal", body: { last }, done, wish });
}

// Returns the id of the scene. What was typed for it is there to edit again.
export async function undo() {
  const repeated = await settle("undo");
  if (repeated?.action === "undo") return repeated.id;
  const { id, last, replaced, drafts } = made.at(-1);
  const done = (now) => {
    made.pop();
    keepDrafts(id, [...new Map([...drafts, ...draftsOf(id)])]);
    // What stands again has a new number.
    for (const earlier of made) if (earlier.last === replaced) earlier.last = now.last;
    return "Undone.";
  };
  await send({ id, action: "undo", body: { last }, done, wish: "undo" });
  return id;
}

addEventListener("reconnected", () => unconfirmed && resend().catch((error) => warn(error.message)));
