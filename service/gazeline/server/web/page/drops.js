// The ways in which a photo arrives: chosen, dropped or pasted.

import { $ } from "./dom.js";
import { notify } from "./notices.js";

const ONLY_A_LINK =
  "That is a link or text, and not a picture. Save or copy the picture itself, and drop or paste that.";

export function watchPhotos(onPhoto) {
  const take = ({ files: [file], types = [] }) => {
    if (file) onPhoto(file);
    else if (types.length) notify("action", ONLY_A_LINK);
  };
  const highlight = (on) => document.body.classList.toggle("dragging", on);

  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    take($("file"));
    $("file").value = "";
  };
  document.addEventListener("paste", (event) => event.target === $("key") || take(event.clipboardData));
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    take(event.dataTransfer);
  });
}
