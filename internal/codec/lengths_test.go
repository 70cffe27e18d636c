package codec

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestALengthThatNoIntHoldsIsNotValid(t *testing.T) {
	for _, major := range []byte{majorBytes, majorText, majorArray, majorMap} {
		assert.Error(t, Valid(appendHead([]byte{majorArray | 1}, major, 1<<32)), "%#x", major)
	}
	assert.NoError(t, Valid(appendHead(nil, majorUint, 1<<32)))
}
