package slotfile

import "time"

// maxKeep is the most old slots that [Folder.Write] rotates.
const maxKeep = 100

const (
	maxHead      = 16 << 20 // bytes of a slot's metadata, thumbnail included
	maxShapes    = 16 << 20 // bytes of the shapes of its types, before compression
	maxState     = 1 << 30  // bytes of all states together, before compression
	maxName      = 4096     // bytes in the name of a record's scene, type or process
	maxTreeDepth = 32       // levels of pages; a billion records need six
	maxSearch    = 1 << 28  // bytes searched, and bytes hashed, for a damaged slot's origin
)

// lockWait is how long a read or write waits for another one to finish.
var lockWait = 10 * time.Second
