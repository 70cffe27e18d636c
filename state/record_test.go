package state_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reprise/reprise/state"
)

func TestIDsIgnoreLetterCaseAndAreStable(t *testing.T) {
	assert.Equal(t, guid, state.MustID("{"+strings.ToUpper(guid)+"}").String())
	assert.Equal(t, "c93b2853-1827-53c8-b0a4-e5fb1ffb5b0b", state.IDFor("cellar/box/3").String(), "saves depend on this")
	_, err := state.ParseID("box")
	assert.ErrorContains(t, err, "is not a SaveID")
}
