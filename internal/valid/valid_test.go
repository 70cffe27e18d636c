package valid_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/valid"
)

func TestKindNames(t *testing.T) {
	for kind := bus.KindEvent; kind <= bus.KindAnswer; kind++ {
		parsed, known := valid.Kind(kind.String())
		assert.True(t, known)
		assert.Equal(t, kind, parsed)
	}
	_, known := valid.Kind(bus.Kind(9).String())
	assert.False(t, known)
}

func TestSlotNames(t *testing.T) {
	for name, ok := range map[string]bool{"auto": true, "../セーブ\n": true, "": false, "\xff": false, strings.Repeat("a", 1025): false} {
		assert.Equal(t, ok, valid.SlotName(name) == nil, name)
	}
}
