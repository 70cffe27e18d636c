package launch

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnErrorStaysTextInADialog(t *testing.T) {
	assert.Equal(t, "a\uFFFDb\uFFFD[2J\uFFFD\uFFFD\n\t<b>", plain("a\x00b\x1b[2J\u202e\xff\n\t<b>"))
	assert.Equal(t, strings.Repeat("é", maxShown)+"…", plain(strings.Repeat("é", 1<<20)))
}
