package slotfile

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/s2"

	"github.com/reprise/reprise/internal/order"
	"github.com/reprise/reprise/internal/shape"
	"github.com/reprise/reprise/state"
)

func packShapes(shapes map[string]string) ([]byte, error) {
	if len(shapes) == 0 {
		return nil, nil
	}
	data, err := state.Encode(shapes)
	if err == nil && len(data) > maxShapes {
		err = fmt.Errorf("the shapes of its types take %d bytes: the limit is %d", len(data), maxShapes)
	}
	if err != nil {
		return nil, err
	}
	return s2.EncodeSnappy(nil, data), nil
}

func (h *head) unpackShapes() (shapes map[string]string, err error) {
	if len(h.Shapes) == 0 {
		return nil, nil
	}
	if size, err := s2.DecodedLen(h.Shapes); err == nil && size <= maxShapes {
		if data, err := s2.Decode(nil, h.Shapes); err == nil && state.Decode(data, &shapes) == nil {
			return shapes, nil
		}
	}
	return nil, faultf("its shapes are malformed")
}

// described is what the head of a file says of its records.
type described struct {
	meta   state.Meta
	shapes map[string]string
}

// described is empty for a file that cannot be read.
func (f File) described() (d described) {
	_ = f.view(func(v *view) (err error) {
		d.meta = v.head.Meta
		d.shapes, err = v.head.unpackShapes()
		return err
	})
	return d
}

// described describes the slots in the folder, newest first.
func (d Folder) described() (all []described) {
	files, _ := d.Files() // take what there is
	for _, f := range files {
		all = append(all, f.described())
	}
	order.Stable(all, func(a, b described) int { return b.meta.Saved.Compare(a.meta.Saved) })
	return all
}

// withCarriedShapes adds the shapes of the types that the saving build only carries along. Their records came
// from a slot in this folder, usually f itself. A shape that no slot has is noted as empty, so it is sought only once.
func (f File) withCarriedShapes(slot *state.Slot) *state.Slot {
	missing := missingShapes(slot)
	if len(missing) == 0 {
		return slot
	}
	whole := *slot
	whole.Shapes = maps.Clone(slot.Shapes)
	own := f.described()
	missing = slices.DeleteFunc(missing, func(key string) (found bool) {
		whole.Shapes[key], found = own.shapes[key]
		return found
	})
	if len(missing) == 0 {
		return &whole
	}
	for _, other := range Folder(filepath.Dir(filepath.Dir(f.path))).described() {
		for _, key := range missing {
			if whole.Shapes[key] == "" && other.meta.Game == slot.Meta.Game {
				whole.Shapes[key] = other.shapes[key]
			}
		}
	}
	return &whole
}

// missingShapes returns the keys of the records that have no shape, in a slot that has shapes.
func missingShapes(slot *state.Slot) (missing []string) {
	type kind struct {
		process, name string
		version       int
	}
	seen, last := map[kind]bool{}, kind{}
	for i := 0; slot.Shapes != nil && i < len(slot.Records); i++ {
		r := &slot.Records[i]
		k := kind{r.Process, r.Type, r.Version}
		if k == last {
			continue
		}
		if last = k; seen[k] || shape.IsBuiltIn(r.Type) {
			continue
		}
		seen[k] = true
		key := shape.Key(r.Process, r.Type, r.Version)
		if _, has := slot.Shapes[key]; !has {
			missing = append(missing, key)
		}
	}
	return missing
}

// ProfileShapes returns the shapes for a profile, which has none of its own: those of the
// newest slot in its data folder, since it is written with each save. For any other file it returns nil.
func (f File) ProfileShapes() map[string]string {
	folder := Folder(filepath.Dir(f.path))
	if !strings.EqualFold(filepath.Base(f.path), profileName+extension) {
		return nil
	}
	if slots := folder.described(); len(slots) > 0 {
		return slots[0].shapes
	}
	return nil
}
