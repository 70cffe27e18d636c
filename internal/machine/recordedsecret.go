package machine

import (
	"bytes"

	"github.com/reprise/reprise/bus"
	"github.com/reprise/reprise/internal/image"
	"github.com/reprise/reprise/internal/secret"
	"github.com/reprise/reprise/state"
)

// A log in a report has stand-ins for its secrets. A replay copies those about, but makes
// others anew, such as a token that it works out from one. So neither side's are compared.

// mask returns what drops the secrets of both sides, or nil if the log has its own.
func (r *Recording) mask() *Redactor {
	if r.m.options.LeftOut == nil {
		return nil
	}
	return NewRedactor(secret.NewMask(r.m.options.LeftOut))
}

// alignSecrets gives a recorded message those parts of the replayed one that differ only in secrets.
func (r *Recording) alignSecrets(was, is *bus.Message) {
	x := r.mask()
	if x == nil {
		return
	}
	if response, err := respond.Payload(*is); err == nil && is.Topic == respond.Topic() {
		x.request(response.Seq, r.answered[is.N])
	}
	one, other := x.message(*was, r.m.process), x.message(*is, r.m.process)
	if SameJSON(one.Data, other.Data) || secret.ExcusesJSON(one.Data, other.Data) {
		was.Data = is.Data
	}
	if bytes.Equal(one.Blob, other.Blob) && !bytes.Equal(one.Blob, leftOut) {
		was.Blob = is.Blob
	}
	if SameError(one.Err, other.Err) {
		was.Err = is.Err
	}
}

// withoutSecrets returns the records of both sides as they are to be compared. A guest's own do not name it.
func (r *Recording) withoutSecrets(recorded, replayed []state.Record) (was, is []state.Record) {
	if r.m.options.LeftOut == nil {
		return recorded, replayed
	}
	was, is = r.mask().records(recorded, r.m.process), r.mask().records(replayed, r.m.process)
	others := byIDs(is)
	for i := range was {
		was[i].State = secret.Excuse(was[i].State, others[was[i].ID].State)
	}
	return was, is
}

func (r *Recording) dropSecrets(was, is *image.Machine) {
	if r.m.options.LeftOut == nil {
		return
	}
	r.mask().image(was, r.m.process)
	r.mask().image(is, r.m.process)
}
