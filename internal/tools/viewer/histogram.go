package viewer

// histogram counts messages along an axis, for several lanes, in a fixed number
// of buckets. When a message falls past the last, neighbours merge and the
// buckets become twice as wide.
type histogram struct {
	origin  int64
	buckets int  // even
	shift   uint // a bucket is 1<<shift wide
	lanes   [][]uint32
}

func (h *histogram) add(lane int, at int64) {
	offset := uint64(max(at, h.origin) - h.origin)
	for offset>>h.shift >= uint64(h.buckets) {
		h.widen()
	}
	for lane >= len(h.lanes) {
		h.lanes = append(h.lanes, make([]uint32, h.buckets))
	}
	h.lanes[lane][offset>>h.shift]++
}

func (h *histogram) widen() {
	half := h.buckets / 2
	for _, counts := range h.lanes {
		for i := range half {
			counts[i] = counts[2*i] + counts[2*i+1]
		}
		clear(counts[half:])
	}
	h.shift++
}

// columns sums each lane into at most limit+1 columns that cover from to to. A
// column is a whole number of buckets, so an even flow of messages looks even.
func (h *histogram) columns(from, to int64, limit int) (start, width int64, lanes [][]uint32) {
	low, high := uint64(max(from, h.origin)-h.origin), uint64(max(to, from, h.origin)-h.origin)
	shift := h.shift
	for (high-low)>>shift >= uint64(limit) {
		shift++
	}
	first, merged := low>>shift, shift-h.shift
	for _, counts := range h.lanes {
		sums := make([]uint32, high>>shift-first+1)
		for i := first << merged; i < uint64(h.buckets) && i>>merged-first < uint64(len(sums)); i++ {
			sums[i>>merged-first] += counts[i]
		}
		lanes = append(lanes, sums)
	}
	return h.origin + int64(first<<shift), 1 << shift, lanes
}
