// Shows the view that the address names, and the header.

import { followAddress, view } from "./address.js";
import { api, refreshState } from "./api.js";
import "./export.js";
import "./keys.js";
import * as list from "./list.js";
import { $, emit, number, reporting, warn } from "./page.js";
import * as scene from "./scene.js";

let stamp = null; // of the table that the page shows

const render = reporting(async () => {
  warn("");
  if (view.scene) await scene.show(view.scene);
  else await list.show(scene.close());
});

async function showProject() {
  const project = await api("project");
  const name = project.dataset === "custom" ? project.name : `${project.name} · ${project.dataset}`;
  $("project").textContent = name;
  document.title = `Review · ${name} · lstm-ls`;
  emit("project", project);
}

addEventListener("state", ({ detail: state }) => {
  Object.assign($("bar"), { max: state.total || 1, value: state.done });
  $("done").textContent = `${number(state.done)} of ${number(state.total)} done`;
  if (state.stamp === stamp) return;
  if (stamp === "" && !view.scene) render(); // the first captions have come
  stamp = state.stamp;
  showProject().catch(() => (stamp = null));
});
addEventListener("reconnected", () => scene.current || render());
followAddress(render);
if (view.scene) reporting(refreshState)();
