// The ways in which a photo arrives: chosen, dropped or pasted.

import { $ } from "./dom.js";

export function watchPhotos(onPhoto) {
  const take = ([file]) => file && onPhoto(file);
  const highlight = (on) => document.body.classList.toggle("dragging", on);

  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    take($("file").files);
    $("file").value = "";
  };
  document.addEventListener("paste", (event) => take(event.clipboardData.files));
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    take(event.dataTransfer.files);
  });
}
