package secret

import (
	"encoding/hex"
	"fmt"
)

// MasterKeyVar is the variable that holds the master key, as 64 hex digits.
const MasterKeyVar = "COUNTERSIGN_MASTER_KEY"

// A MasterKey is the root of each challenge's key and of the audit log's key.
type MasterKey = Value[[32]byte]

// MasterKeyFromEnv reads [MasterKeyVar] as [FromEnv] does.
func MasterKeyFromEnv() (MasterKey, error) {
	text, err := FromEnv(MasterKeyVar)
	if err != nil {
		return MasterKey{}, err
	}
	key, err := hex.DecodeString(text.Reveal())
	if err != nil || len(key) != 32 {
		return MasterKey{}, fmt.Errorf("%s must be 32 bytes, written as 64 hex digits", MasterKeyVar)
	}
	return New([32]byte(key)), nil
}
