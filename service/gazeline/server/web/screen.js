// The full-screen dialog, which shows one step at a time.

import { $ } from "./dom.js";
import { notify } from "./notices.js";

const dialog = $("screen");
const steps = [...dialog.querySelectorAll("[data-step]")];

export const currentStep = () => (dialog.open ? steps.find((step) => !step.hidden).id : null);

export const screenPx = () => [dialog.clientWidth, dialog.clientHeight];

/** Where the browser refuses, the dialog fills the window instead. */
export async function enterFullScreen() {
  await document.documentElement.requestFullscreen?.().catch(() => {});
}

export function showStep(id) {
  for (const step of steps) step.hidden = step.id !== id;
  notify("screen");
  if (!dialog.open) dialog.showModal();
  ($(id).querySelector(".buttons button") ?? dialog).focus();
}

export function closeScreen() {
  dialog.close();
}

/** `actions` holds a function for each `data-action` of the dialog's buttons. */
export function watchScreen(actions) {
  dialog.onclick = ({ target }) => actions[target.dataset.action]?.();
}

dialog.onclose = () => {
  notify("screen");
  if (document.fullscreenElement) document.exitFullscreen();
};
document.onfullscreenchange = () => {
  if (!document.fullscreenElement) closeScreen();
};
