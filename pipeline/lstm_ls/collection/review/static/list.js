// The scenes as pictures, a page at a time, and the order in which they are reviewed.

import { $, api, fromTemplate, nameOf, reporting, showProgress, urlOf, warn } from "./page.js";
import { open, useList } from "./scene.js";

const PAGE = 48;
const EMPTY_POLL_MS = 3000;
const BADGES = { chosen: "Chosen", corrected: "Corrected", written: "Written", rejected: "Rejected" };
let filters = {};
let offset = 0;
let queue = []; // the scenes that were shown, and those that were fetched after them
let asked = 0;
let hasStarted = false;

const fetchPage = (from) => api(`scenes?${new URLSearchParams({ ...filters, offset: from })}`);

async function show(closed) {
  const turn = ++asked;
  if (filters.query) $("count").textContent = "Searching… The first search loads its model.";
  const [state, page] = await Promise.all([showProgress(), fetchPage(offset)]).catch((error) => {
    $("count").textContent = "";
    throw error;
  });
  if (turn !== asked) return;
  if (offset && !page.scenes.length) return turnTo(0);
  queue = page.scenes;
  $("scenes").replaceChildren(...queue.map(card));
  const order = filters.query ? "the best match first" : state.ranked ? "the least certain first" : "by name";
  const range = page.count > PAGE ? `${offset + 1}–${offset + queue.length} of ` : "";
  const total = `${page.count.toLocaleString("en")} ${page.count === 1 ? "scene" : "scenes"}`;
  $("count").textContent = page.count ? `${range}${total}, ${order}` : "";
  $("begin").disabled = !queue.length;
  $("pages").hidden = page.count <= PAGE;
  [$("earlier").disabled, $("later").disabled] = [!offset, offset + PAGE >= page.count];
  explainEmpty(state, page.count);
  if (closed) ($("scenes").querySelector(`[data-id="${closed.id}"]`) ?? $("scenes").querySelector("button") ?? $("query")).focus();
  if (!state.total) setTimeout(start, EMPTY_POLL_MS);
}

function card(scene) {
  const item = fromTemplate("card");
  const button = item.firstChild;
  const [picture, caption, name, badge] = button.children;
  picture.src = urlOf(`scenes/${scene.id}/picture`);
  caption.textContent = scene.caption ?? "No caption";
  name.textContent = nameOf(scene, "\n");
  badge.textContent = BADGES[scene.kind] ?? "";
  Object.assign(button.dataset, { id: scene.id, kind: scene.kind });
  button.onclick = reporting(() => open(scene.id));
  return item;
}

function explainEmpty({ total, done, command, learning }, count) {
  let texts = ["No scene matches", "Try other words or filters.", ""];
  if (!total) texts = ["There are no captions yet", "Make them in the project’s folder. This page will then show them.", command];
  else if (done === total) texts = ["Every scene is reviewed", "To train the model on your decisions:", learning];
  $("empty").hidden = count > 0;
  texts.forEach((text, index) => ($("empty").children[index].textContent = text));
}

// Decided scenes may have left the list, so its pages are read again until one has a scene that is new.
async function after(scene) {
  const next = () => queue[queue.findIndex((one) => one.id === scene.id) + 1];
  for (let from = offset; !next(); from += PAGE) {
    const page = await fetchPage(from);
    queue.push(...page.scenes.filter((one) => !queue.some((known) => known.id === one.id)));
    if (from + PAGE >= page.count) break;
  }
  return next();
}

function turnTo(from) {
  offset = from;
  scrollTo(0, 0);
  return show();
}

function filter() {
  const all = { query: $("query").value.trim(), video: $("video").value, reviewed: $("reviewed").value };
  filters = Object.fromEntries(Object.entries(all).filter(([, value]) => value));
  warn("");
  return turnTo(0);
}

const start = reporting(async () => {
  const options = document.createDocumentFragment();
  for (const name of await api("videos")) options.append(new Option(name, name));
  $("video").replaceChildren($("video").firstChild, options);
  hasStarted = true;
  await filter();
});

useList({ after, before: (scene) => queue[queue.findIndex((one) => one.id === scene.id) - 1], show });
$("filters").onsubmit = (event) => (event.preventDefault(), reporting(filter)());
$("video").onchange = $("reviewed").onchange = reporting(filter);
$("query").oninput = () => $("query").value || reporting(filter)();
$("begin").onclick = reporting(() => open((queue.find((one) => one.kind === "open") ?? queue[0]).id));
$("earlier").onclick = reporting(() => turnTo(offset - PAGE));
$("later").onclick = reporting(() => turnTo(offset + PAGE));
addEventListener("reconnected", () => $("list").hidden || (hasStarted ? reporting(show) : start)());
start();
