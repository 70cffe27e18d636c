package jetstream

func init() { musterTime /= 20 }

// Sweep is what a host does in the background once it has begun.
var Sweep = (*Saves).sweep
