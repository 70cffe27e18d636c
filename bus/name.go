package bus

// MaxName is the longest namespace, domain, verb, process or user name, in bytes.
const MaxName = 64

// DefaultNamespace is the first token of every subject, unless a node is given another.
const DefaultNamespace = "app"

// CheckName reports whether name can be one token of a subject. The error
// calls it what, such as "domain".
func CheckName(what, name string) error {
	valid := name != "" && len(name) <= MaxName
	for i := 0; valid && i < len(name); i++ {
		c := name[i]
		valid = 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
	}
	if !valid {
		return ErrBadPayload.Withf("%s %.80q is not a valid name: use 1 to %d letters, digits, '_' or '-'", what, name, MaxName)
	}
	return nil
}

func checkNames(domain, verb string) error {
	if err := CheckName("domain", domain); err != nil {
		return err
	}
	return CheckName("verb", verb)
}
