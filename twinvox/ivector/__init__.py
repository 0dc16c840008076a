"""The UBM, Baum-Welch statistics and total variability."""
