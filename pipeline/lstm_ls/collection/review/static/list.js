// The scenes as cards, a page at a time, with the search and the filters.

import { PAGE, isSearch, navigate, offset, usualShow, view } from "./address.js";
import { refreshState, urlOf } from "./api.js";
import { hasDraft } from "./drafts.js";
import { $, announce, counted, emit, factsOf, fromTemplate, nameOf, number } from "./page.js";
import { loadPage } from "./queue.js";

const BADGES = { chosen: "Chosen", corrected: "Corrected", written: "Written", rejected: "Rejected" };
const ORDERS = {
  search: ["Best match", "the best match first"],
  certainty: ["Least certain", "the least certain first"],
  name: ["Name", "by name"],
};

// `closed` is the scene that was open, whose card gets the focus.
export async function show(closed) {
  const own = view;
  $("list").hidden = false;
  showControls();
  clear(isSearch() ? "Searching… The first search loads its model." : "Loading…");
  let state, page;
  try {
    [state, page] = await Promise.all([refreshState(), loadPage()]);
  } catch (error) {
    if (view !== own) return;
    clear("");
    throw error;
  }
  if (view !== own) return;
  if (page.offset && !page.scenes.length) return navigate({ ...view, page: Math.ceil(page.count / PAGE) }, { replace: true });
  showPage(page, state);
  // Never the search box, which would take the key U for a letter.
  if (closed) ($("scenes").querySelector(`[data-id="${closed.id}"]`) ?? $("scenes").querySelector("button") ?? $("empty")).focus();
}

function showControls() {
  $("query").value = view.query ?? "";
  showVideo();
  $("reviewed").value = view.show ?? usualShow();
  $("order").value = view.order ?? "";
  $("intro").hidden = isSearch();
  $("like").hidden = !view.like;
  if (view.like) $("like").querySelector("img").src = urlOf(`scenes/${encodeURIComponent(view.like)}/picture`);
}

const showVideo = () => ($("video").value = view.video ?? "");

// Nothing of another list stays under these filters.
function clear(status) {
  $("scenes").replaceChildren();
  $("count").textContent = status;
  $("empty").hidden = $("pages").hidden = $("begin").disabled = true;
  emit("listed", { count: 0, good: 0 });
}

function showPage(page, state) {
  const { scenes, count, good, offset: from } = page;
  const cards = scenes.map(card);
  if (good < count && good < from + scenes.length) cards.splice(Math.max(good - from, 0), 0, weakNotice(good));
  $("scenes").replaceChildren(...cards);
  const [label, usual] = ORDERS[isSearch() ? "search" : state.ranked ? "certainty" : "name"];
  $("order").options[0].text = label;
  const range = count > PAGE ? `${number(from + 1)}–${number(from + scenes.length)} of ` : "";
  $("count").textContent = count ? `${range}${counted(count, "scene")}, ${view.order === "time" ? "by video and time" : usual}` : "";
  $("begin").disabled = !scenes.length;
  $("begin").onclick = () => open(scenes.find((one) => one.kind === "open") ?? scenes[0]);
  $("pages").hidden = count <= PAGE;
  [$("earlier").disabled, $("later").disabled] = [!from, from + PAGE >= count];
  explainEmpty(state, count);
  emit("listed", page);
}

function weakNotice(good) {
  const item = fromTemplate("weak");
  const first = good ? "The good matches end here." : "Nothing matches well.";
  item.textContent = `${first} These are only the nearest scenes.`;
  return item;
}

function card(scene) {
  const item = fromTemplate("card");
  const button = item.firstChild;
  const [frame, caption, name, badge] = button.children;
  const lacking = (text) => frame.replaceChildren(text);
  if (scene.unavailable) lacking(scene.unavailable);
  else Object.assign(frame.firstChild, { src: urlOf(`scenes/${scene.id}/picture`), onerror: () => lacking("No picture") });
  caption.textContent = scene.caption ?? "No caption";
  name.textContent = [nameOf(scene, "\n"), ...factsOf(scene)].join("\n");
  badge.textContent = [BADGES[scene.kind], hasDraft(scene.id) && "Draft"].filter(Boolean).join(" · ");
  Object.assign(button.dataset, { id: scene.id, kind: scene.kind });
  button.onclick = () => open(scene);
  return item;
}

function open({ id }) {
  announce("");
  navigate({ ...view, scene: id });
}

function explainEmpty({ total, done, command, learning }, count) {
  let texts = ["No scene matches", "Try other words or filters.", ""];
  if (!total) texts = ["There are no captions yet", "Make them in the project’s folder. This page will then show them.", command];
  else if (done === total && !isSearch()) texts = ["Every scene is reviewed", "To train the model on your decisions:", learning];
  $("empty").hidden = count > 0;
  texts.forEach((text, index) => ($("empty").children[index].textContent = text));
}

function showProject({ videos, unreadable, copies }) {
  const options = document.createDocumentFragment();
  for (const name of videos) options.append(new Option(name, name));
  $("video").replaceChildren($("video").firstChild, options);
  showVideo();
  const notes = [
    unreadable.count && `${counted(unreadable.count, "video")} could not be read or captioned.`,
    copies.count && `${counted(copies.count, "copy is listed under its original", "copies are listed under their originals")}.`,
  ].filter(Boolean);
  const lines = [unreadable, copies].flatMap(({ count, lines }) => (count > lines.length ? [...lines, `and ${number(count - lines.length)} more`] : lines));
  $("unlisted").hidden = !notes.length;
  $("unlisted").firstElementChild.textContent = notes.join(" ");
  $("unlisted").lastElementChild.replaceChildren(...lines.map((textContent) => Object.assign(document.createElement("li"), { textContent })));
}

// "Show" follows the view, so that a search covers every scene, unless it was set to something else.
function filter(changes) {
  const query = $("query").value.trim();
  announce("");
  navigate({ ...view, query, like: !query && view.like, page: "", ...changes });
}

function turn(step) {
  const page = offset() / PAGE + 1 + step;
  scrollTo(0, 0);
  navigate({ ...view, page: page > 1 && page });
}

addEventListener("project", ({ detail }) => showProject(detail));
$("filters").onsubmit = (event) => (event.preventDefault(), filter());
$("query").oninput = () => !$("query").value && view.query && filter();
$("video").onchange = () => filter({ video: $("video").value });
$("order").onchange = () => filter({ order: $("order").value });
$("reviewed").onchange = () => {
  const usual = usualShow({ ...view, query: $("query").value.trim() });
  filter({ show: $("reviewed").value !== usual && $("reviewed").value });
};
$("unlike").onclick = () => filter({ like: "" });
$("earlier").onclick = () => turn(-1);
$("later").onclick = () => turn(1);
