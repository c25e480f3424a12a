// The view is in the address, after the "#", so that Back and a reload return to it. The token arrives there too.

import { emit } from "./page.js";
import { store, stored } from "./storage.js";

export const PAGE = 48;
const FIELDS = ["query", "like", "video", "show", "order", "page", "scene"];
export let view = {};
let keepsToken = false; // in the address, where the browser stores nothing
let render = null;

export const token = () => stored("token") ?? "";
export const isSearch = (of = view) => Boolean(of.query || of.like);
export const usualShow = (of = view) => (isSearch(of) ? "all" : "open");
export const offset = () => PAGE * (/^[1-9]\d{0,8}$/.test(view.page) ? view.page - 1 : 0);

// The view's list, as the server takes it.
export function filters() {
  const reviewed = { open: "false", reviewed: "true" }[view.show ?? usualShow()];
  return only({ query: view.query, like: view.like, video: view.video, reviewed, order: view.order === "time" && "time" });
}

const only = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value));

function write(how) {
  const fields = String(new URLSearchParams({ ...view, ...(keepsToken && { token: token() }) }));
  const hash = fields && `#${fields}`;
  if (hash !== location.hash) history[how](null, "", location.pathname + hash);
}

// Shows another view. With `replace`, Back passes over the present one.
export function navigate(to, { replace = false } = {}) {
  view = only(to);
  write(replace ? "replaceState" : "pushState");
  return render();
}

// Returns whether the address names a view. A pasted one that has only a new token leaves the view as it is.
function read() {
  const given = new URLSearchParams(location.hash.slice(1));
  const named = only(Object.fromEntries(FIELDS.map((name) => [name, given.get(name)])));
  if (given.has("token")) keepsToken = !store("token", given.get("token"));
  const isView = !given.has("token") || keepsToken || Object.keys(named).length > 0;
  if (isView) view = named;
  write("replaceState");
  return isView;
}

// `show` shows `view`. It is called now, and whenever that changes.
export function followAddress(show) {
  render = show;
  addEventListener("hashchange", () => (read() ? render() : emit("token")));
  read();
  render();
}
