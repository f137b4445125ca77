package oidc

import (
	"cmp"
	"context"
	"slices"

	"terse/internal/auth/names"
	"terse/shard"
)

// Prefix starts every owner that is derived from a claim, so that a claim cannot
// name any other owner. It also starts Account.TokenID.
const Prefix = "oidc:"

// bindingKeyPrefix starts the store key that binds an owner to a subject.
const bindingKeyPrefix = "oidc/"

// An Account is what a subject may act as.
type Account struct {
	Owner string
	// Role is one of the role names in package names.
	Role string
	// TokenID is Prefix and the subject.
	TokenID string
}

// ResolveAccount maps a verified identity to its account under the current settings.
func (i *Issuer) ResolveAccount(ctx context.Context, identity Identity) (Account, error) {
	subject := identity.Subject
	if index := i.settings.findSubject(subject); index >= 0 {
		mapping := i.settings.Subjects[index]
		return Account{Owner: mapping.Owner, Role: cmp.Or(mapping.Role, names.UserRole), TokenID: Prefix + subject}, nil
	}
	merged := identity.mergeClaims()
	role := merged.findHighestRole(i.settings)
	if role == "" {
		return Account{}, rejectJWT("neither oidc.subjects nor oidc.roles maps the subject %.100q", subject)
	}
	owner, err := merged.deriveOwner(i.settings.OwnerClaim)
	if err != nil {
		return Account{}, err
	}
	if slices.ContainsFunc(i.settings.Subjects, func(mapping SubjectMapping) bool { return mapping.Owner == owner }) {
		return Account{}, newOwnerTakenError(owner)
	}
	if i.settings.OwnerClaim != claimSubject {
		if err := i.bindOwner(ctx, owner, subject); err != nil {
			return Account{}, err
		}
	}
	return Account{Owner: owner, Role: role, TokenID: Prefix + subject}, nil
}

func newOwnerTakenError(owner string) error {
	return rejectJWT("the owner %s belongs to another subject (oidc.subjects can map this one)", owner)
}

// bindOwner binds owner permanently to the first subject that uses it, and rejects
// other subjects, because user names and addresses can be changed and reassigned.
func (i *Issuer) bindOwner(ctx context.Context, owner, subject string) error {
	boundSubject, isCached := i.ownerSubjects.GetIfPresent(owner)
	if !isCached {
		row, err := shard.Update(ctx, i.store, bindingKeyPrefix+owner, "", func(row *shard.Row) error {
			if row.Exists() {
				return shard.ErrUnchanged
			}
			row.Value = []byte(subject)
			return nil
		})
		if err != nil {
			return err
		}
		boundSubject = string(row.Value)
		i.ownerSubjects.Set(owner, boundSubject)
	}
	if boundSubject != subject {
		return newOwnerTakenError(owner)
	}
	return nil
}
