"""The coalescent likelihood ratio test of species membership (Matz and Nielsen 2005)."""
