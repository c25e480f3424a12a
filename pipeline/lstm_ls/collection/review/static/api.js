// Requests to the server, and a heartbeat that notices when it has gone or come back.

import { token } from "./address.js";
import { emit, warn } from "./page.js";

const GONE =
  "The server has stopped. Your saved decisions are safe. Start it again with “lstm-ls review”, and open the address that it prints. This page will then reconnect, and keep what you typed.";
const HUNG = "The server is not responding. Check its terminal. This page will reconnect when it responds, and keep what you typed.";
const LOCKED =
  "This page needs the token that “lstm-ls review” makes at each start. Open the whole address that it printed last, in this tab or another. This page will then reconnect, and keep what you typed.";
const HEARTBEAT_MS = 2000;
const TIMEOUT_MS = 15_000;
export const SEARCH_TIMEOUT_MS = 180_000; // the first search loads its model
let isInterrupted = false;
let isBeating = false;
let asked = 0;

export const urlOf = (path) => `api/${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams({ token: token() })}`;

// The error has no message of its own: the connection's alert says it.
function interrupted(text, status) {
  isInterrupted = true;
  warn(text, "connection");
  return Object.assign(new Error(""), { status });
}

// Throws an Error, with the `status` of a refusal. With none, the server may or may not have got the request.
export async function api(path, body, timeout = TIMEOUT_MS) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  const stopper = new AbortController();
  const timer = setTimeout(() => stopper.abort(), timeout);
  let response, text;
  try {
    response = await fetch(urlOf(path), { ...(body && post), signal: stopper.signal });
    text = await response.text();
  } catch {
    throw interrupted(stopper.signal.aborted ? HUNG : GONE);
  } finally {
    clearTimeout(timer);
  }
  if (response.status === 403) throw interrupted(LOCKED, 403);
  if (isInterrupted) {
    isInterrupted = false;
    warn("", "connection");
    emit("reconnected");
  }
  if (response.ok) return JSON.parse(text);
  const isJson = response.headers.get("Content-Type") === "application/json";
  const detail = isJson ? JSON.parse(text).detail : "The server failed. Its terminal says why.";
  throw Object.assign(new Error(detail), { status: response.status });
}

// Returns the project's state, and gives it to the listeners of "state".
export async function refreshState() {
  const turn = ++asked;
  const state = await api("state");
  if (turn === asked) emit("state", state); // answers may overtake one another
  return state;
}

async function beat() {
  if (isBeating || (document.hidden && !isInterrupted)) return;
  isBeating = true;
  await refreshState().catch(() => {}); // a refusal is reported by the next action
  isBeating = false;
}

setInterval(beat, HEARTBEAT_MS);
addEventListener("token", beat);
addEventListener("storage", ({ key }) => key === "token" && beat());
