// Reads the table of owners.

// segmentsOf describes each segment of an overview.
export function segmentsOf({ chains, targets, nodes, owners }) {
  return chains.map((places, number) => {
    const chain = places.map((place) => nodes[place]);
    const target = targets[number].map((place) => nodes[place]);
    const live = chain.filter((node) => !node.down).length;
    const moving = target.length > 0 && String(places) !== String(targets[number]);
    let condition = null;
    if (live === 0) condition = "unavailable";
    else if (live < owners) condition = "short";
    else if (moving) condition = "moving";
    return { number, places, chain, target, moving, condition };
  });
}

// slotsOf returns the first and last hash slot of a segment, as ring.FirstSlot has them.
export function slotsOf(number, total) {
  const first = (segment) => Math.ceil((segment * 16384) / total);
  return [first(number), first(number + 1) - 1];
}
