// Plays one scene, round and round: from its own file if the browser can, and else from a preview.

import { $, urlOf, warn } from "./page.js";

const video = $("player");
const PLAYABLE = /\.(mp4|m4v|mov|webm)$/i;
const isCalm = matchMedia("(prefers-reduced-motion: reduce)").matches;
let scene = null;
let isPreview = false;

const start = () => (isPreview ? 0 : (scene.start ?? 0));
const end = () => Math.min(isPreview ? Infinity : (scene.end ?? Infinity), video.duration);

function load(preview) {
  isPreview = preview;
  video.src = `${urlOf(`scenes/${scene.id}/${preview ? "preview" : "video"}`)}#t=${start()}`;
  if (!isCalm) video.play().catch(() => {}); // another scene came first
}

export function play(next) {
  scene = next;
  video.poster = urlOf(`scenes/${scene.id}/picture`);
  load(!PLAYABLE.test(scene.video));
}

export function stop() {
  scene = null;
  video.removeAttribute("src");
  video.load();
}

// So that it is ready when its turn comes.
export function prepare(next) {
  if (isPreview || !PLAYABLE.test(next.video)) fetch(urlOf(`scenes/${next.id}/preview`)).then((one) => one.blob()).catch(() => {});
}

function fallBack() {
  if (scene && !isPreview) load(true);
  else if (scene && !$("alert").textContent) warn(`${scene.video} cannot be played. It may have been moved or changed.`);
}

// Every frame, since `timeupdate` would let a quarter of a second of the next scene through.
function follow() {
  if (scene && video.readyState && !video.seeking) {
    if (!video.paused && video.currentTime >= end() - 0.03) video.currentTime = start();
    $("position").value = (video.currentTime - start()) / (end() - start());
  }
  requestAnimationFrame(follow);
}

addEventListener("reconnected", () => scene && play(scene)); // with the new token
video.addEventListener("error", fallBack);
// With a codec that it lacks, a browser plays the sound alone.
video.addEventListener("loadedmetadata", () => video.videoWidth || fallBack());
video.addEventListener("ended", () => {
  video.currentTime = start();
  video.play().catch(() => {});
});
for (const event of ["play", "pause", "loadstart"]) {
  video.addEventListener(event, () => ($("play").firstChild.textContent = video.paused ? "Play" : "Pause"));
}
document.addEventListener("visibilitychange", () => document.hidden && !video.muted && video.pause());
$("play").onclick = video.onclick = () => (video.paused ? video.play().catch(() => {}) : video.pause());
$("sound").onclick = () => $("sound").setAttribute("aria-pressed", !(video.muted = !video.muted));
$("position").oninput = () => (video.currentTime = start() + $("position").value * (end() - start()));
follow();
