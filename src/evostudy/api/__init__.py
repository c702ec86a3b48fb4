"""What `import evostudy` offers, and what the command line calls."""
