package codec_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// loadAs encodes a value, and decodes it as a later release has its type.
func loadAs[Now any](t *testing.T, old any) *Now {
	t.Helper()
	now := new(Now)
	require.NoError(t, types.Decode(encode(t, old), now))
	return now
}

type bead struct {
	N    int
	Next *bead
}

func TestFieldsLoadByTheirFormerNamesAtAnyDepth(t *testing.T) {
	type item struct{ HP, Mana int }
	type renamed struct {
		_      struct{} `reprise:"removed=Mana"`
		Health int      `reprise:"was=Life,was=HP"`
	}
	many := make([]item, 100) // so that it is packed
	many[99] = item{3, 4}
	got := loadAs[struct {
		List []renamed `reprise:"was=Items"`
		Map  map[string]*renamed
	}](t, &struct {
		Items []item
		Map   map[string]*item
	}{many, map[string]*item{"a": {5, 6}}})
	assert.Equal(t, []int{3, 5}, []int{got.List[99].Health, got.Map["a"].Health})
}

func TestASharedPointerLoadsThroughARenamedField(t *testing.T) {
	shared := &bead{N: 1}
	got := loadAs[struct {
		Z *bead `reprise:"was=A"`
		B *bead
	}](t, &struct{ A, B *bead }{shared, shared})
	assert.Equal(t, shared, got.Z)
	assert.Same(t, got.Z, got.B)
}

func TestASharedValueOutlivesTheRemovedFieldThatWasItsHome(t *testing.T) {
	type old struct {
		A          []bead
		AM, M      map[string]int
		B, C, D, E *bead
		N          *int
	}
	type now struct {
		_          struct{} `reprise:"removed=A,removed=AM"`
		M          map[string]int
		B, C, D, E *bead
		N          *int
	}
	was := old{A: make([]bead, 3), M: map[string]int{"a": 1}}
	for i := range was.A {
		was.A[i] = bead{i + 1, &was.A[(i+1)%3]}
	}
	was.AM, was.B, was.C, was.D, was.N = was.M, &was.A[1], &was.A[1], &was.A[2], &was.A[0].N
	got := loadAs[now](t, &was)
	assert.Equal(t, []int{2, 3, 1}, []int{got.B.N, got.B.Next.N, got.B.Next.Next.N})
	assert.Same(t, got.B, got.C)
	assert.Same(t, got.B, got.D.Next.Next)
	assert.Same(t, &got.D.Next.N, got.N)
	assert.Equal(t, was.M, got.M)
}

func TestALongChainOutlivesTheRemovedFieldThatBeganIt(t *testing.T) {
	for _, length := range []int{2, 20, 3000} {
		var was struct{ A, B *bead }
		for i := range length {
			was.A = &bead{length - i, was.A}
		}
		was.B = was.A.Next
		got := loadAs[struct {
			_ struct{} `reprise:"removed=A"`
			B *bead
		}](t, &was)
		next := 2
		for b := got.B; b != nil; b, next = b.Next, next+1 {
			require.Equal(t, next, b.N)
		}
		assert.Equal(t, length+1, next)
	}
}

func TestMistakesInTagsAreRefused(t *testing.T) {
	for want, value := range map[string]any{
		"has the option wsa=HP": &struct {
			Health int `reprise:"wsa=HP"`
		}{},
		"has the option was= ": &struct {
			Health int `reprise:"was="`
		}{},
		"HP was renamed, and it is also the field HP": &struct {
			Health int `reprise:"was=HP"`
			HP     int
		}{},
		"HP was removed, and it is also a name that was renamed": &struct {
			_      struct{} `reprise:"removed=HP"`
			Health int      `reprise:"was=HP"`
		}{},
	} {
		assert.ErrorContains(t, types.Check(reflect.TypeOf(value).Elem()), want)
	}
}
