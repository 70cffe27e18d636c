package image

import "github.com/reprise/reprise/internal/lineage"

// Descent is how the running game relates to saved ones. A new session takes it over from the last.
type Descent struct {
	Run     uint64 // stands for this session in lineages
	Lineage lineage.Lineage
	// Rival is a game from elsewhere that has kept the slot "auto", and that this one has been told of.
	Rival *lineage.Lineage `cbor:",omitempty"`
	// Of the autosaves that were taken in this data folder, these are the last and the one with the most play.
	// A game that a load ended counts as one too, if it has more play than any.
	Latest, Furthest *Landmark `cbor:",omitempty"`
}

// Landmark is a moment of the logs from which an autosave can be made again.
type Landmark struct {
	Seq     uint64
	Lineage lineage.Lineage // in brief
	Left    bool            `cbor:",omitempty"` // no autosave was taken: a load ended the game there
	// Passed says that the player has gone on with another computer's autosave, and knows of this one.
	Passed bool `cbor:",omitempty"`
	// Failed says that the autosave could not be written, so it is no sync's doing if the slot is older.
	Failed bool `cbor:",omitempty"`
}

// PassLatest notes that of the latest autosave.
func (d *Descent) PassLatest() {
	passed := *d.Latest // Furthest may share it
	passed.Passed, d.Latest = true, &passed
}

// FailLatest notes that of the latest autosave.
func (d *Descent) FailLatest() {
	failed := *d.Latest
	failed.Failed, d.Latest = true, &failed
}

// forgetDescent clears what version 1 did not record of games and of lost processes.
func (m *Machine) forgetDescent() {
	m.Descent = Descent{}
	for _, j := range m.Jobs {
		j.Meta.Lineage, j.Absent = nil, nil
	}
	for _, p := range m.Processes {
		p.Lost = false
	}
}
