package version

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRunningProgramIsKnownByItsHead(t *testing.T) {
	path, err := os.Executable()
	require.NoError(t, err)
	program, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Len(t, Program(), 32)
	assert.Equal(t, Program(), digest(strings.NewReader(string(program[:headSize]))))
}

func TestProgramsThatDifferHaveOtherDigests(t *testing.T) {
	of := func(id, tail string) string {
		return digest(strings.NewReader("\xff Go build ID: \"" + id + "\"\n \xff" + strings.Repeat(".", headSize) + tail))
	}
	assert.NotEqual(t, of(strings.Repeat("a", 83), ""), of(strings.Repeat("b", 83), ""))
	assert.NotEqual(t, of("", "old"), of("", "new"))
	assert.NotEqual(t, of("by hand", "old"), of("by hand", "new"))
}
