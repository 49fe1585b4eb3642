// The server's outlines as paths in the coordinates of the full-size picture.

export function pathsOf({ width, height, rings }, picture) {
  const [across, down] = [picture.width / width, picture.height / height];
  const paths = new Map();
  for (const [label, ofLabel] of Object.entries(rings)) {
    const path = new Path2D();
    for (const ring of ofLabel) {
      path.moveTo(ring[0] * across, ring[1] * down);
      for (let i = 2; i < ring.length; i += 2) path.lineTo(ring[i] * across, ring[i + 1] * down);
      path.lineTo(ring[0] * across, ring[1] * down);
    }
    paths.set(Number(label), path);
  }
  return paths;
}
