package logfile

// Replica keeps a second copy of a writer's logs. A [Mirror] turns what it was
// given back into files.
type Replica interface {
	// Append returns once the commit is safe with the replica. An error stops the
	// writer for good. Calls come one at a time, and c.Data is valid only during
	// the call.
	Append(c Commit) error
}

// Commit is a run of whole frames of one log: its header and first keyframe, some
// blocks and keyframes, or its seal. Each commit of a session starts where the
// one before ended. At a rollover, the new session's first commit comes before
// the old one's last two.
type Commit struct {
	Session string
	Offset  int64  // of Data in the file; 0 starts a session, and needs nothing before it
	Seq     uint64 // the last in the log, with this commit
	Data    []byte
}
