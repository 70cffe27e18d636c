package block

// Spare reuses the memory of long states along a row of differences, in which only
// the last keyframe is wanted. The zero value is ready to use. A nil one reuses nothing.
type Spare struct {
	lent map[*byte]bool
	free []byte
}

// take returns empty memory for a state that is about as long as was.
func (s *Spare) take(was []byte) (buf []byte) {
	if s != nil && len(was) <= cap(s.free) && cap(s.free) <= 2*len(was) {
		buf, s.free = s.free[:0], nil
		return buf
	}
	return make([]byte, 0, len(was)+len(was)/64)
}

// replace notes that nothing needs was any more, now that is has been read.
func (s *Spare) replace(was, is []byte) {
	if s == nil {
		return
	}
	if s.lent[&was[0]] {
		delete(s.lent, &was[0])
		s.free = was
	}
	if len(is) > maxInArena {
		if s.lent == nil {
			s.lent = map[*byte]bool{}
		}
		s.lent[&is[0]] = true
	}
}
