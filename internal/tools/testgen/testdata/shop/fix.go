package shop

// fixed mends every bug. The tests compile the game both ways.
const fixed = false
