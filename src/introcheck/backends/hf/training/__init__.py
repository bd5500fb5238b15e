"""Fine-tuning with PEFT."""
