package secret

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reprise/reprise/internal/codec"
	"github.com/reprise/reprise/state"
)

// distinct returns a stand-in that only equal SaveIDs or times share, so that a map
// keeps all such keys. It returns nil for any other value.
func (w *walker) distinct(v codec.Value, kind codec.Kind) codec.Value {
	serial := func(spelling string) int {
		n, err := w.values.serial(spelling)
		w.err = cmp.Or(w.err, err)
		return n
	}
	var standIn any
	switch p := v.Parts(); {
	case kind == codec.KindID && (p.Sort == codec.SortID || w.isJSON && p.Sort == codec.SortText):
		p.Text = fmt.Sprintf("00000000-0000-0000-0000-%012d", serial(p.Text))
		if w.isJSON {
			return p.Value()
		}
		standIn, _ = state.ParseID(p.Text) // it is well formed
	case kind == codec.KindTime:
		var t time.Time
		if w.isJSON && t.UnmarshalText([]byte(p.Text)) != nil || !w.isJSON && codec.Decode(v, &t) != nil {
			return nil
		}
		t = time.Unix(int64(serial(t.Format(time.RFC3339Nano))), 0).UTC()
		if standIn = t; w.isJSON {
			return codec.Parts{Sort: codec.SortText, Text: t.Format(time.RFC3339)}.Value()
		}
	default:
		return nil
	}
	encoded, _ := codec.Encode(standIn) // both types always encode
	return encoded
}
