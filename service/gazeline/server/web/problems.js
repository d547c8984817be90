// What the page does about each error from the service.

import { refuseCalibration } from "./calibration.js";
import { askForKey } from "./key.js";
import { notify } from "./notices.js";
import { closeScreen } from "./screen.js";

export function report({ code, detail }) {
  if (code === "calibration_mismatch" || code === "bad_calibration") return refuseCalibration(detail);
  if (code !== "bad_key") return notify("service", detail);
  closeScreen();
  notify("service", "Enter the key above to go on.");
  askForKey();
}
