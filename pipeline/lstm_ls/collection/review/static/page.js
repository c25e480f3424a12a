// What both views share: the server, and the page's messages. Text is only ever set as text.

export const $ = (id) => document.getElementById(id);
export const fromTemplate = (id) => $(id).content.firstElementChild.cloneNode(true);

const GONE =
  "The server has gone. What was saved is kept. Start it again with “lstm-ls review”, and open the address that it prints. This page then goes on, with what you typed.";
const LOCKED =
  "This page needs the token that “lstm-ls review” makes at each start. Open the whole address that it printed last, in this tab or another. This page then goes on, with what you typed.";
const RETRY_MS = 2000;
let retry = null;
let asked = 0;

// The token comes from the address, and is kept for other tabs. Unlike a cookie, localStorage is this port's alone.
let token = "";

function readToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  token = given ?? token;
  try {
    if (given) localStorage.setItem("token", given);
    token = localStorage.getItem("token") ?? token;
    if (given) history.replaceState(null, "", location.pathname);
  } catch {
    // The browser stores nothing, so it stays in the address.
  }
}

export const urlOf = (path) => `api/${path}${path.includes("?") ? "&" : "?"}${new URLSearchParams({ token })}`;

// Says so, and asks again until the server answers.
function interrupted(text) {
  retry ??= setInterval(reconnect, RETRY_MS);
  warn($("alert").textContent.replace(GONE, text).replace(LOCKED, text) || text);
  return new Error(text);
}

function reconnect() {
  readToken();
  showProgress().catch(() => {});
}

readToken();
addEventListener("hashchange", reconnect);
addEventListener("storage", () => retry && reconnect());

export function warn(text) {
  $("alert").textContent = text;
}

export function announce(text) {
  $("saved").textContent = text;
}

// Throws an Error, with the `status` of a refusal that trying again would not change.
export async function api(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
  let response;
  try {
    response = await fetch(urlOf(path), body ? post : {});
  } catch {
    throw interrupted(GONE);
  }
  if (response.status === 403) throw interrupted(LOCKED);
  if (retry) {
    clearInterval(retry);
    retry = null;
    warn("");
    dispatchEvent(new Event("reconnected"));
  }
  const answer = await response.json().catch(() => ({ detail: "The server failed. Its terminal says why." }));
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}

// For an event: its failure is shown.
export const reporting = (action) => (...values) => action(...values).catch((error) => warn(error.message));

export async function showProgress() {
  const turn = ++asked;
  const state = await api("state");
  if (turn !== asked) return state; // answers may overtake one another
  Object.assign($("bar"), { max: state.total || 1, value: state.done });
  $("done").textContent = `${state.done.toLocaleString("en")} of ${state.total.toLocaleString("en")} done`;
  return state;
}

function clock(seconds) {
  const tenths = Math.round(seconds * 10);
  const [hours, minutes] = [Math.floor(tenths / 36000), Math.floor(tenths / 600) % 60];
  const rest = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours ? `${hours}:${String(minutes).padStart(2, "0")}:${rest}` : `${minutes}:${rest}`;
}

export function nameOf({ video, start, end }, between = " · ") {
  if (start === null && end === null) return video;
  return `${video}${between}${clock(start ?? 0)}–${end === null ? "end" : clock(end)}`;
}
