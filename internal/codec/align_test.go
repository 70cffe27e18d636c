package codec

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type (
	cellThen struct{ N int }
	cellNow  struct {
		Count int `reprise:"was=N"`
		Added int
	}
	linkOf[C any] struct {
		Cell C
		Next *linkOf[C]
	}
	wrapperOf[C any] struct{ cells []C }
	holderOf[C any]  struct {
		Packed  []C
		ByName  map[string]C
		Shared  [2]*C
		Chain   *linkOf[C]
		Wrapped wrapperOf[C]
	}
)

func (w *wrapperOf[C]) MarshalState() ([]C, error) { return w.cells, nil }
func (w *wrapperOf[C]) UnmarshalState(c []C) error { w.cells = c; return nil }

func holding[C any](cell func(place int) C) *holderOf[C] {
	h := &holderOf[C]{ByName: map[string]C{"a": cell(0)}, Wrapped: wrapperOf[C]{[]C{cell(1)}}}
	h.Shared[0] = new(cell(2))
	h.Shared[1] = h.Shared[0]
	for i := range 40 {
		h.Packed = append(h.Packed, cell(3+i))
	}
	for i := range 3000 {
		h.Chain = &linkOf[C]{cell(43 + i), h.Chain}
	}
	return h
}

func TestAlignPassesOverAddedFieldsAndNothingElse(t *testing.T) {
	var types *Catalog
	plan := For(reflect.TypeFor[holderOf[cellNow]]())
	recorded := must(types.Encode(holding(func(i int) cellThen { return cellThen{i} })))
	for _, changed := range []int{-1, 0, 1, 2, 3, 42, 43, 1500, 3042} {
		replayed := must(types.Encode(holding(func(i int) cellNow {
			if i == changed {
				return cellNow{-1, 7}
			}
			return cellNow{i, 7}
		})))
		was, is, older, err := plan.Align(recorded, replayed, nil)
		require.NoError(t, err)
		assert.True(t, older)
		assert.Len(t, must(Diff(must(types.Encode(was)), must(types.Encode(is)))), min(changed+1, 1), "cell %d", changed)
	}

	own := must(types.Encode(holding(func(i int) cellNow { return cellNow{i, 0} })))
	_, _, older, err := plan.Align(own, must(types.Encode(holding(func(i int) cellNow { return cellNow{i, 7} }))), nil)
	require.NoError(t, err)
	assert.False(t, older, "this release wrote it")
}

func TestAFieldThatMayBeLeftOutIsNeverTakenForAnAddedOne(t *testing.T) {
	type sparse struct {
		N int `json:"n,omitzero"`
	}
	var types *Catalog
	_, is, older, err := For(reflect.TypeFor[sparse]()).Align(must(types.Encode(sparse{})), must(types.Encode(sparse{1})), nil)
	require.NoError(t, err)
	assert.False(t, older)
	assert.Equal(t, &sparse{1}, is)

	pl := types.Payload(reflect.TypeFor[map[string][]sparse]())
	assert.JSONEq(t, `{"a":[{}]}`, string(pl.Align([]byte(`{"a":[{}]}`), []byte(`{"a":[{"n":1},{}],"b":[]}`), nil)))
}
