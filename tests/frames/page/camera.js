// Run before the page: a camera whose sitter looks at whichever dot the page shows.
// `sitter.show(name)` plays another of the frames, `sitter.stare()` ignores the dots, and
// `sitter.crop(height)` changes the camera. `sitter.told` lists what the dots have asked for.

function installCamera(jpegs) {
  const canvas = document.createElement("canvas");
  const pictures = {};
  let current = "50-50" in jpegs ? "50-50" : Object.keys(jpegs)[0];
  let croppedHeight;

  function show(name = current) {
    current = name;
    const picture = pictures[name];
    Object.assign(canvas, { width: picture.width, height: croppedHeight ?? picture.height });
    canvas.getContext("2d").drawImage(picture, 0, (canvas.height - picture.height) / 2);
  }

  function watchTheDot() {
    const dot = document.getElementById("target");
    if (!dot) return;
    const percent = (name) => Math.round(100 * dot.style.getPropertyValue(name));
    let place;
    const observer = new MutationObserver(() => {
      const now = `${percent("--x")}-${percent("--y")}`;
      if (now !== place) show((place = now));
      const words = document.getElementById("turn").textContent;
      if (words) window.sitter.told.push(`${now} ${words}`);
    });
    observer.observe(dot, { attributes: true });
    window.sitter.stare = () => observer.disconnect();
  }

  window.sitter = { show, told: [], crop: (height) => (croppedHeight = height) };
  navigator.mediaDevices.getUserMedia = async () => {
    for (const [name, base64] of Object.entries(jpegs)) {
      const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
      pictures[name] = await createImageBitmap(new Blob([bytes]));
    }
    show();
    watchTheDot();
    setInterval(() => show(), 1000 / 30);
    return (window.sitter.media = canvas.captureStream());
  };
}
