// A calibration's measured error: in words, and as a circle at each dot.

import { $, style, write } from "./dom.js";

const POOR_DEG = 5;

export function showResult({ error_deg: degrees, error_px: pixels, targets }, [width, height]) {
  const advice = "More light on your face, or sitting closer, may do better.";
  write("error", `Mean error ${degrees.toFixed(1)}°`);
  write(
    "verdict",
    `That is about ${Math.round(pixels)} pixels on this screen. Each dot was judged by a fit ` +
      `that never saw it. ${degrees > POOR_DEG ? advice : ""}`,
  );
  const circles = targets.filter(({ error_px }) => error_px !== null).map((miss) => {
    const circle = document.createElement("div");
    const { x_px, y_px } = miss.target;
    style(circle, { x: x_px / width, y: y_px / height, radius: miss.error_px / width });
    circle.textContent = `${miss.error_deg.toFixed(1)}°`;
    return circle;
  });
  style($("misses"), { aspect: width / height });
  $("misses").replaceChildren(...circles);
}
