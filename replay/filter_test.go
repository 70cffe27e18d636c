package replay

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMatch(t *testing.T) {
	for pattern, want := range map[string]bool{
		"a.b": true, "a.*": true, "*.b": true, "*.*": true, "a.>": true, ">": true,
		"a": false, "*": false, "a.b.c": false, "a.b.>": false, "a.b*": false, ">.b": false, "A.b": false, "": false,
	} {
		assert.Equal(t, want, match(pattern, "a.b"), pattern)
	}
}
